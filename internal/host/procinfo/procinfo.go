// Package procinfo describes the host's processes, cheaply enough to do so at every refresh.
package procinfo

import (
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	maxCommandBytes = 4096
	// Programs retitle themselves and drop privileges, so identities are read again now and then.
	identityLifetime = 20 * time.Second
	// CPU time moves in 10 ms ticks, so a shorter window gives noise.
	shortestWindow = 80 * time.Millisecond
)

// Identity is what rarely changes about a process.
type Identity struct {
	UID                      int
	Command                  string
	Container, Pod, SlurmJob string
	// Directory is known only for the user's own processes.
	Directory string
}

// Process is one process at one moment.
type Process struct {
	Identity
	Parent     int
	Started    time.Time
	Birth      uint64 // with the PID, tells this process from any other since boot
	Resident   uint64
	CPUPercent float64
	HasCPU     bool // false until it has been seen twice
	// Private says that the system refuses its CPU time and memory, as macOS does for other users'.
	Private bool
	State   byte // of its first thread, as in proc(5); 0 if unknown

	name         string
	threads      int
	cpuTime      time.Duration
	runTime      time.Duration // the same to the nanosecond, or 0 if unknown
	measuredCPU  time.Duration
	measured     time.Time
	identityEnds time.Time
	round        uint64
}

// Table remembers processes between refreshes. The zero value is ready and safe for concurrent use.
type Table struct {
	mu     sync.Mutex
	seen   map[int]*Process
	round  uint64
	reader reader
}

// Refresh calls visit with a lookup function, then forgets the processes that were not looked up.
func (t *Table) Refresh(visit func(lookup func(pid int) (Process, bool))) { t.RefreshOlder(0, visit) }

// RefreshOlder is [Table.Refresh], but repeats what it has of a process until that has this age.
func (t *Table) RefreshOlder(age time.Duration, visit func(lookup func(pid int) (Process, bool))) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.seen == nil {
		t.seen, t.reader = map[int]*Process{}, newReader()
	}
	t.round++
	now := time.Now()
	visit(func(pid int) (Process, bool) {
		if p := t.seen[pid]; p != nil && p.HasCPU && now.Sub(p.measured) < age {
			p.round = t.round
		}
		return t.lookup(pid, now)
	})
	for pid, p := range t.seen {
		if p.round != t.round {
			delete(t.seen, pid)
			t.reader.forget(pid)
		}
	}
}

// Close forgets every process, and closes the files kept open for them.
func (t *Table) Close() { t.Refresh(func(func(int) (Process, bool)) {}) }

func (t *Table) lookup(pid int, now time.Time) (Process, bool) {
	p := t.seen[pid]
	if p != nil && p.round == t.round {
		return *p, true
	}
	var runTime time.Duration
	if p != nil {
		// Most processes sleep, and asking whether one has run costs a fraction of describing it.
		if runTime = t.reader.runTime(pid); runTime > 0 && runTime == p.runTime && now.Before(p.identityEnds) {
			p.measure(p.cpuTime, now)
			p.round = t.round
			return *p, true
		}
	}
	current, found := t.reader.stat(pid, p != nil)
	if !found {
		return Process{}, false
	}
	if p == nil || p.Birth != current.Birth {
		p = &Process{Birth: current.Birth, Started: t.reader.started(current.Birth), measuredCPU: current.cpuTime, measured: now}
		t.seen[pid] = p
	}
	p.runTime = runTime
	p.measure(current.cpuTime, now)
	if p.name != current.name || now.After(p.identityEnds) {
		if p.Identity, found = t.reader.identity(pid); !found {
			return Process{}, false
		}
		if p.Command = text.Clip(strings.TrimSpace(p.Command), maxCommandBytes); p.Command == "" {
			p.Command = "[" + text.Clip(current.name, maxCommandBytes) + "]"
		}
		// Spread by PID, so that no single refresh reads them all.
		p.name, p.identityEnds = current.name, now.Add(identityLifetime+time.Duration(pid%40)*time.Second)
	}
	p.Private, p.HasCPU = current.Private, p.HasCPU && !current.Private
	p.Parent, p.Resident, p.State, p.round = current.Parent, current.Resident, current.State, t.round
	return *p, true
}

func (p *Process) measure(cpuTime time.Duration, now time.Time) {
	p.cpuTime = cpuTime
	if window := now.Sub(p.measured); window >= shortestWindow {
		p.CPUPercent, p.HasCPU = 100*float64(max(cpuTime-p.measuredCPU, 0))/float64(window), true
		p.measuredCPU, p.measured = cpuTime, now
	}
}

// PIDs lists every process.
func PIDs() ([]int, error) { return newReader().pids() }

// Program returns the process's short name, without arguments.
func (p Process) Program() string { return p.name }
