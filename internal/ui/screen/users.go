package screen

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Usage is one user's part of a host's accelerators.
type Usage struct {
	User string
	// Devices counts those that the user runs on or has locked.
	Devices, Locked, Processes, Waiting int
	// Memory sums the processes whose memory is known.
	Memory devices.Reading[uint64]

	lastDevice, lastLocked *devices.Status
}

// Summary prints the devices and memory: "2 GPUs 142G".
func (u *Usage) Summary() string {
	if u.Devices == 0 {
		return "waiting"
	}
	summary := text.Count(u.Devices, "GPU")
	if memory, known := u.Memory.Get(); known {
		summary += " " + units.Size(memory)
	}
	return summary
}

// totalsOf adds up each user's devices, processes and memory, the largest user first.
func totalsOf(snapshot *devices.Snapshot) []*Usage {
	var totals []*Usage
	byUser := map[string]*Usage{}
	of := func(user string, d *devices.Status) *Usage {
		u := byUser[user]
		if u == nil {
			u = &Usage{User: user}
			byUser[user], totals = u, append(totals, u)
		}
		if d != nil && u.lastDevice != d {
			u.lastDevice = d
			u.Devices++
		}
		return u
	}
	accelerators := Accelerators(snapshot)
	for i := range accelerators {
		d := &accelerators[i]
		if d.State == devices.StateSplit {
			continue // its instances list the same processes
		}
		for j := range d.Processes {
			u := of(d.Processes[j].User.Or("unknown"), d)
			u.Processes++
			if memory, known := d.Processes[j].MemoryBytes.Get(); known {
				u.Memory = devices.Known(u.Memory.Or(0) + memory)
			}
		}
		for j := range d.Locks {
			if u := of(d.Locks[j].User, d); u.lastLocked != d {
				u.lastLocked = d
				u.Locked++
			}
		}
	}
	for i := range snapshot.Waiters {
		of(snapshot.Waiters[i].User, nil).Waiting++
	}
	slices.SortFunc(totals, func(a, b *Usage) int {
		return cmp.Or(cmp.Compare(b.Devices, a.Devices), cmp.Compare(a.User, b.User))
	})
	return totals
}

// leasedTo reports whether user has a lease on d.
func leasedTo(d *devices.Status, user string) bool {
	return slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.Kind == devices.ClaimLease && c.User == user })
}

// OwnJob returns the compute process of user's that has the most memory on d.
func OwnJob(d *devices.Status, user string) (job *devices.Process, found bool) {
	for i := range d.Processes {
		p := &d.Processes[i]
		if owner, known := p.User.Get(); known && owner == user && !p.Graphics && (job == nil || p.MemoryBytes.Or(0) > job.MemoryBytes.Or(0)) {
			job = p
		}
	}
	return job, job != nil && !IsCPU(d)
}
