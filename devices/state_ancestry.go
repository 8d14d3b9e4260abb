package devices

import (
	"slices"
	"sync"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// maxLineages bounds what an ancestry remembers.
const maxLineages = 4096

// ancestry remembers the processes above each one on a device, so that it reads them only once.
type ancestry struct {
	mu    sync.Mutex
	known map[processKey][]int
}

type processKey struct {
	pid   int
	birth uint64
}

// of returns the process and those above it, the nearest first.
func (a *ancestry) of(p *Process) []int {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := processKey{p.PID, p.Birth}
	if line, found := a.known[key]; found {
		return line
	}
	parent := func(pid int) int { found, _ := procinfo.Find(pid); return found.Parent }
	line := slices.AppendSeq([]int{p.PID}, procinfo.Ancestors(p.PID, parent))
	if a.known == nil || len(a.known) >= maxLineages {
		a.known = map[processKey][]int{}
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

func nearestHold(line []int, holds []Claim) string {
	for _, pid := range line {
		if i := slices.IndexFunc(holds, func(c Claim) bool { return c.PID == pid }); i >= 0 {
			return holds[i].ID
		}
	}
	return ""
}
