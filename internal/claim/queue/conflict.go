// Package queue decides which claims conflict and whose turn it is. It does no input or output.
package queue

import (
	"slices"
)

// shareCeiling keeps forged shares from overflowing a sum.
const shareCeiling = 1 << 52

// Slot is one lockable device. Claims and wants refer to slots by position.
type Slot struct {
	Group      string // several devices of one job come from one group
	Parent     int    // the slot that this one is a part of, or -1
	Memory     uint64 // 0 if unknown
	FreeMemory uint64
	InUse      bool // or not known to be idle, or unwell
	OnlyUnwell bool // InUse, although nothing runs on it
	Unread     bool // InUse, because its readings are missing
	Unusable   bool // nobody can have it, even by name
	OneProcess bool // it admits one process at a time, so shares exclude each other
	Use        Use
}

// Claim is a hold or a lease, pending or granted.
type Claim struct {
	ID      string
	UID     int
	Lease   bool
	Granted bool
	Slots   []int
	Share   uint64 // 0 is exclusive
	Since   int64
	Ends    int64 // 0 if unknown
	// Likely is when its job should end, or 0. It serves estimates, and never a decision.
	Likely  int64
	Running bool // it is for a process that has its memory already
}

// Machine is the devices and the live claims on them.
type Machine struct {
	Slots  []Slot
	Claims []Claim
	// Served holds, by uid, when a user who is still waiting last had a turn.
	Served map[int]int64
}

// Overlaps reports whether c covers the slot, its parent or a part of it.
func (m Machine) Overlaps(c Claim, slot int) bool {
	return slices.ContainsFunc(c.Slots, func(s int) bool { return m.related(s, slot) })
}

func (m Machine) related(a, b int) bool {
	return a == b || m.Slots[a].Parent == b || m.Slots[b].Parent == a
}

// Conflicts returns the claims that keep c from having the slot.
func (m Machine) Conflicts(c Claim, slot int) []Claim {
	isParentOrPart := func(s int) bool { return s != slot && m.related(s, slot) }
	var conflicts, sharing []Claim
	for _, other := range m.Claims {
		switch {
		case !m.Overlaps(other, slot) || other.ID == c.ID:
		case other.UID == c.UID && (other.Lease || c.Lease):
		case other.Share > 0 && c.Share > 0 && !m.Slots[slot].OneProcess && !slices.ContainsFunc(other.Slots, isParentOrPart):
			sharing = append(sharing, other)
		default:
			conflicts = append(conflicts, other)
		}
	}
	if len(sharing) > 0 && m.shared(c, slot) > m.Slots[slot].Memory {
		return append(conflicts, sharing...)
	}
	return conflicts
}

func (m Machine) blocks(c Claim, slot int) bool { return m.Conflicts(c, slot) != nil }

// shared returns the memory promised on a slot once c is there too. A user's jobs run
// inside that user's lease, so each user counts for the larger of the two.
func (m Machine) shared(c Claim, slot int) (total uint64) {
	var unused Use // so each promise counts in full
	promises := m.promises(unused, c, slot)
	promises[c.UID] = unused.add(promises[c.UID], c)
	for _, p := range promises {
		total += max(p.lease, p.holds)
	}
	return total
}

// Leased reports whether the user has a granted lease on the slot or its parent.
func (m Machine) Leased(uid, slot int) bool {
	return slices.ContainsFunc(m.Claims, func(c Claim) bool {
		return c.Lease && c.Granted && c.UID == uid &&
			(slices.Contains(c.Slots, slot) || slices.Contains(c.Slots, m.Slots[slot].Parent))
	})
}

// Shared reports whether the slot has a share on it.
func (m Machine) Shared(slot int) bool {
	return slices.ContainsFunc(m.Claims, func(c Claim) bool { return c.Share > 0 && slices.Contains(c.Slots, slot) })
}

// HasJob reports whether a hold covers the slot, its parent or a part of it.
func (m Machine) HasJob(slot int) bool {
	return slices.ContainsFunc(m.Claims, func(c Claim) bool { return !c.Lease && m.Overlaps(c, slot) })
}
