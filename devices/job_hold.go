package devices

import (
	"cmp"
	"slices"
	"sync"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// processID tells a process from any other with its PID.
type processID struct {
	pid   int
	birth uint64
}

// descent is what ties a process to a hold.
type descent struct {
	// line has the process and its ancestors, the nearest first.
	line []processID
	// mark is the id of the hold that it was started under. Only its user and root can read that.
	mark string
}

// descents remembers each process as it was first seen, so that an orphan keeps its hold.
type descents struct {
	mu    sync.Mutex
	known map[processID]descent
}

// attribute fills in the Hold of each process on an accelerator.
func (ds *descents) attribute(v *machineState, simulated bool) {
	var holds []lockfile.Entry
	for _, c := range v.machine.Claims {
		if !c.Lease && c.Granted {
			holds = append(holds, v.records[c.ID])
		}
	}
	ds.mu.Lock()
	defer ds.mu.Unlock()
	present := map[processID]descent{}
	for slot := range v.Devices {
		d := &v.Devices[slot]
		for i := 0; len(holds) > 0 && d.ID != cpuID && i < len(d.Processes); i++ {
			p := &d.Processes[i]
			id := processID{p.PID, p.Birth}
			from, known := ds.known[id]
			if !known {
				from = descentOf(p, simulated)
			}
			p.Hold, present[id] = from.hold(holds, d), from
		}
	}
	ds.known = present
}

func descentOf(p *Process, simulated bool) descent {
	if simulated {
		return descent{line: []processID{{pid: p.PID}, {pid: p.ParentPID}}}
	} else if p.Birth == 0 { // inside a container, the driver's PID may be another process's
		return descent{}
	}
	from := descent{line: []processID{{p.PID, p.Birth}}, mark: procinfo.Getenv(p.PID, claimVariable)}
	for pid := range procinfo.Ancestors(p.PID) {
		from.line = append(from.line, processID{pid, procinfo.KinOf(pid).Birth})
	}
	return from
}

// hold returns the id of the hold that the process runs under, or "". Of several, it takes one that is for d.
func (from descent) hold(holds []lockfile.Entry, d *Status) (id string) {
	var own []string
	for _, p := range from.line {
		for i := range holds {
			if e := &holds[i]; e.PID == p.pid && (e.Birth == p.birth || p.birth == 0) && p.pid != 0 {
				own = append(own, e.ID)
			}
		}
	}
	if slices.ContainsFunc(holds, func(e lockfile.Entry) bool { return e.ID == from.mark }) {
		own = append(own, from.mark)
	}
	for _, id := range own {
		if slices.ContainsFunc(d.Locks, func(c Claim) bool { return c.ID == id }) {
			return id
		}
	}
	return cmp.Or(own...)
}
