package usage

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

// UserTotal is one user's part. Its sums leave out what is unknown, and are unknown if everything is.
type UserTotal struct {
	// User is "" for processes whose owner is not known.
	User string
	// Devices counts those that the user runs on or has locked.
	Devices, Locked, Processes, Waiting int
	Memory                              devices.Reading[uint64]
	Load                                devices.Reading[float64]

	lastDevice, lastLocked *devices.Status
}

type userTotals []*UserTotal

// UsersOfDevice adds up the processes on one device.
func UsersOfDevice(d *devices.Status) []*UserTotal {
	var t userTotals
	t.addProcesses(d)
	return t
}

// UsersOfHost adds up the processes, locks and waiting requests on a host's accelerators, the largest user first.
func UsersOfHost(snapshot *devices.Snapshot) []*UserTotal {
	var t userTotals
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		// The instances of a split GPU list its processes again.
		if d.ID == cpuID || d.State == devices.StateSplit {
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
	slices.SortFunc(t, func(a, b *UserTotal) int {
		return cmp.Or(cmp.Compare(b.Devices, a.Devices), cmp.Compare(a.User, b.User))
	})
	return t
}

// Name returns the user's name for people to read.
func (t *UserTotal) Name() string { return cmp.Or(t.User, "unknown") }

func (t *userTotals) addProcesses(d *devices.Status) {
	for i := range d.Processes {
		p := &d.Processes[i]
		u := t.of(p.User.Or(""), d)
		u.Processes++
		u.Memory, u.Load = AddKnown(u.Memory, p.MemoryBytes), AddKnown(u.Load, p.UtilizationPercent)
	}
}

// of returns a user's total, and counts d among its devices unless d is nil.
func (t *userTotals) of(user string, d *devices.Status) *UserTotal {
	user = text.Clean(user) // names that print the same are one user
	i := slices.IndexFunc(*t, func(u *UserTotal) bool { return u.User == user })
	if i < 0 {
		i, *t = len(*t), append(*t, &UserTotal{User: user})
	}
	u := (*t)[i]
	if d != nil && u.lastDevice != d {
		u.lastDevice = d
		u.Devices++
	}
	return u
}

// AddKnown sums what is known. The sum is unknown only if both parts are.
func AddKnown[T uint64 | float64](sum, part devices.Reading[T]) devices.Reading[T] {
	if value, known := part.Get(); known {
		return devices.Known(sum.Or(0) + value)
	}
	return sum
}
