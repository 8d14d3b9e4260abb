package devices

import (
	"slices"
	"strings"
	"sync"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// maxLineages bounds what an ancestry remembers.
const maxLineages = 4096

// ancestry remembers the processes above each one on a device, so that it reads them only once.
type ancestry struct {
	mu    sync.Mutex
	known map[processKey][]ancestor
}

type processKey struct {
	pid   int
	birth uint64
}

type ancestor struct {
	pid      int
	lastWord string // of its command
}

// of returns the process and those above it, the nearest first.
func (a *ancestry) of(p *Process) []ancestor {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := processKey{p.PID, p.Birth}
	if line, found := a.known[key]; found {
		return line
	}
	line := []ancestor{{pid: p.PID}}
	const deepest = 64
	for pid := p.ParentPID; pid > 0 && len(line) < deepest; {
		found, _ := procinfo.Find(pid)
		line = append(line, ancestor{pid, found.Command[strings.LastIndexByte(found.Command, ' ')+1:]})
		pid = found.Parent
	}
	if a.known == nil || len(a.known) >= maxLineages {
		a.known = map[processKey][]ancestor{}
	}
	a.known[key] = line
	return line
}

// findShares notes the share that each process runs under. It reads only what every user can, so
// that all come to the same plan. The processes are the readings' own, and keep what was found.
func (s *System) findShares(v *machineState) {
	for slot := range v.Devices {
		d := &v.Devices[slot]
		holds := slices.DeleteFunc(slices.Clone(d.Locks), func(c Claim) bool { return c.Kind != ClaimHold || c.ShareBytes == 0 })
		for i := 0; len(holds) > 0 && i < len(d.Processes); i++ {
			if p := &d.Processes[i]; p.Share == "" && p.User.known {
				p.Share = nearestHold(s.ancestry.of(p), holds)
			}
		}
	}
}

func nearestHold(line []ancestor, holds []Claim) string {
	for _, above := range line {
		for _, c := range holds {
			if above.pid == c.PID || above.lastWord == lockfile.HoldWord(c.ID) {
				return c.ID
			}
		}
	}
	return ""
}
