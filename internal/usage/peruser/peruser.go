// Package peruser adds up what each user has on a device or a host, for the monitor and the metrics alike.
package peruser

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

// Total is one user's part. Its sums leave out what is unknown, and are unknown if everything is.
type Total struct {
	// User is "" for processes whose owner is not known.
	User string
	// Devices counts those that the user runs on or has locked.
	Devices, Locked, Processes, Waiting int
	Memory                              devices.Reading[uint64]
	Load                                devices.Reading[float64]

	lastDevice, lastLocked *devices.Status
}

type totals struct {
	list   []*Total
	byUser map[string]*Total
}

// OfProcesses adds up the processes on one device.
func OfProcesses(d *devices.Status) []*Total {
	t := totals{byUser: map[string]*Total{}}
	t.addProcesses(d)
	return t.list
}

// OfHost adds up the processes, locks and waiting requests on a host's accelerators, the largest user first.
func OfHost(snapshot *devices.Snapshot) []*Total {
	t := totals{byUser: map[string]*Total{}}
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		// The instances of a split GPU list its processes again.
		if d.ID == "cpu" || d.State == devices.StateSplit {
			continue
		}
		t.addProcesses(d)
		for j := range d.Locks {
			if u := t.of(d.Locks[j].User, d); u.lastLocked != d {
				u.lastLocked = d
				u.Locked++
			}
		}
	}
	for i := range snapshot.Waiters {
		t.of(snapshot.Waiters[i].User, nil).Waiting++
	}
	slices.SortFunc(t.list, func(a, b *Total) int {
		return cmp.Or(cmp.Compare(b.Devices, a.Devices), cmp.Compare(a.User, b.User))
	})
	return t.list
}

// Name returns the user's name for people to read.
func (t *Total) Name() string { return cmp.Or(t.User, "unknown") }

func (t *totals) addProcesses(d *devices.Status) {
	for i := range d.Processes {
		p := &d.Processes[i]
		u := t.of(p.User.Or(""), d)
		u.Processes++
		u.Memory, u.Load = Add(u.Memory, p.MemoryBytes), Add(u.Load, p.UtilizationPercent)
	}
}

// of returns a user's total, and counts d among its devices unless d is nil.
func (t *totals) of(user string, d *devices.Status) *Total {
	user = text.Clean(user) // names that print the same are one user
	u := t.byUser[user]
	if u == nil {
		u = &Total{User: user}
		t.byUser[user], t.list = u, append(t.list, u)
	}
	if d != nil && u.lastDevice != d {
		u.lastDevice = d
		u.Devices++
	}
	return u
}

// Add sums what is known. The sum is unknown only if both parts are.
func Add[T uint64 | float64](sum, part devices.Reading[T]) devices.Reading[T] {
	if value, known := part.Get(); known {
		return devices.Known(sum.Or(0) + value)
	}
	return sum
}
