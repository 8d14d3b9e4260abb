package queue

import "slices"

// Nobody stands for the user of work that cannot be put down to anyone.
const Nobody = -2

// Use is what the readings say of a slot's memory, and of whose it is.
type Use struct {
	// Free is what a job could take now, and FreeAfterJobs what it could once every hold has ended.
	Free, FreeAfterJobs uint64
	// ByHold has what each hold's processes have taken, by its id, and ByUser all of each uid's.
	ByHold map[string]uint64
	ByUser map[int]uint64
	// Unlocked lists the uids that work there with no lock.
	Unlocked []int
}

func (u Use) hasStranger(uid int) bool {
	return slices.ContainsFunc(u.Unlocked, func(other int) bool { return other != uid })
}

// untaken is memory that was promised to one user, and that the readings still show as free.
type untaken struct{ lease, holds uint64 }

// promises returns what is untaken on the slot by uid, with the claim that has c's id left out.
func (m Machine) promises(use Use, c Claim, slot int) map[int]untaken {
	all := map[int]untaken{}
	for _, other := range m.Claims {
		if other.ID != c.ID && other.Share > 0 && slices.Contains(other.Slots, slot) {
			all[other.UID] = use.add(all[other.UID], other)
		}
	}
	return all
}

func (u Use) add(to untaken, c Claim) untaken {
	if share := min(c.Share, shareCeiling); c.Lease {
		to.lease = max(to.lease, share-min(share, u.ByUser[c.UID]))
	} else {
		to.holds = min(to.holds+share-min(share, u.ByHold[c.ID]), shareCeiling)
	}
	return to
}

// Room returns the largest share that c's user could add to the slot by its measured memory.
// A user's jobs run inside that user's lease.
func (m Machine) Room(c Claim, slot int) uint64 { return m.roomIn(m.Slots[slot].Use.Free, c, slot) }

func (m Machine) roomIn(free uint64, c Claim, slot int) uint64 {
	var ownLease uint64
	for uid, p := range m.promises(m.Slots[slot].Use, c, slot) {
		switch {
		case uid != c.UID:
			free -= min(free, max(p.lease, p.holds))
		case c.Lease:
			ownLease = p.lease
		default:
			free -= min(free, p.holds)
		}
	}
	if c.Lease { // it covers what its user has there, and a renewal asks for nothing new
		return max(free, ownLease) + m.Slots[slot].Use.ByUser[c.UID]
	}
	return free
}

// HasRoom reports whether the measured memory allows a claim. Only a share needs any.
func (m Machine) HasRoom(c Claim, slot int) bool {
	return c.Share == 0 || c.Running || c.Share <= m.Room(c, slot)
}
