package queue

import (
	"cmp"
	"slices"
)

// Calendar is a machine together with the bookings that have not started. A booking is a [Claim]
// on whole devices whose Since is its start.
type Calendar struct {
	Machine
	Bookings []Claim
}

// Add adds a claim, or with booked a booking.
func (c *Calendar) Add(claim Claim, booked bool) {
	if booked {
		c.Bookings = append(c.Bookings, claim)
	} else {
		c.Claims = append(c.Claims, claim)
	}
}

// All returns a new list of the claims and the bookings.
func (c Calendar) All() []Claim { return slices.Concat(c.Claims, c.Bookings) }

// Across returns the other users' bookings of the slot that a claim starting now would run into,
// the earliest first. If its end is unknown, that is all of them.
func (c Calendar) Across(claim Claim, slot int) []Claim {
	var across []Claim
	for _, b := range c.Bookings {
		if b.UID != claim.UID && c.Overlaps(b, slot) && b.Since < cmp.Or(claim.Ends, never) {
			across = append(across, b)
		}
	}
	slices.SortStableFunc(across, func(a, b Claim) int { return cmp.Compare(a.Since, b.Since) })
	return across
}

// InTheWay returns what keeps a claim, or with booked a booking, from the slot at a later time.
// A job with no known end passes, or one booking would leave a device idle for days.
func (c Calendar) InTheWay(claim Claim, booked bool, slot int) []Claim {
	switch {
	case booked:
		return c.clashes(claim, slot)
	case claim.Ends != 0:
		return c.Across(claim, slot)
	}
	return nil
}

// clashes returns any other booking at that time, and the other users' claims that are known to last into it.
func (c Calendar) clashes(booking Claim, slot int) []Claim {
	var clashes []Claim
	for _, other := range c.Claims {
		if other.UID != booking.UID && other.Ends > booking.Since && c.Overlaps(other, slot) {
			clashes = append(clashes, other)
		}
	}
	for _, other := range c.Bookings {
		if other.ID != booking.ID && other.Since < booking.Ends && other.Ends > booking.Since && c.Overlaps(other, slot) {
			clashes = append(clashes, other)
		}
	}
	return clashes
}

// PlanBooking is the turn of a want for a later time, when today's jobs and waiters have no say.
func (c Calendar) PlanBooking(w Want) Turn {
	later := Machine{Slots: slices.Clone(c.Slots)}
	for i := range later.Slots {
		later.Slots[i].InUse = false
	}
	return later.Plan([]Want{w})[0]
}

// Quota is the room that a limit on one user's devices leaves for one more claim of theirs.
// The zero value has no limit.
type Quota struct {
	limit int
	slots []Slot
	// taken holds the user's slots at the claim's start, and at each later moment of it when they grow.
	taken [][]int
}

// Quota returns the room for a claim, or with booked for a booking. A job with no known end counts
// only for the present.
func (c Calendar) Quota(claim Claim, booked bool, limit int) Quota {
	if limit <= 0 {
		return Quota{}
	}
	own := func(other Claim) bool { return other.UID == claim.UID && other.ID != claim.ID }
	moments := []int64{claim.Since}
	for _, b := range c.Bookings {
		if own(b) && b.Since > claim.Since && b.Since < claim.Ends {
			moments = append(moments, b.Since)
		}
	}
	q := Quota{limit: limit, slots: c.Slots, taken: make([][]int, len(moments))}
	for i, moment := range moments {
		for _, other := range c.Claims {
			if own(other) && (i == 0 && !booked || other.Ends > moment) {
				q.taken[i] = append(q.taken[i], other.Slots...)
			}
		}
		for _, b := range c.Bookings {
			if own(b) && b.Since <= moment && moment < b.Ends {
				q.taken[i] = append(q.taken[i], b.Slots...)
			}
		}
	}
	return q
}

// count gives each device once, and a MIG instance not at all beside its GPU.
func (q Quota) count(lists ...[]int) (n int) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
	for _, slot := range all {
		if !slices.Contains(all, q.slots[slot].Parent) {
			n++
		}
	}
	return n
}

// Peak returns the most devices that the user has at any moment of the claim.
func (q Quota) Peak() (peak int) {
	for _, taken := range q.taken {
		peak = max(peak, q.count(taken))
	}
	return peak
}

// Fits reports whether the user stays within the limit with the slots too.
func (q Quota) Fits(slots []int) bool {
	return !slices.ContainsFunc(q.taken, func(taken []int) bool { return q.count(taken, slots) > q.limit })
}

// Covers reports whether the slots add nothing at any moment to what the user has.
func (q Quota) Covers(slots []int) bool {
	return !slices.ContainsFunc(q.taken, func(taken []int) bool { return q.count(taken, slots) > q.count(taken) })
}

// Allows reports whether the user may have the slots. One who is over the limit can use what they have.
func (q Quota) Allows(slots []int) bool { return q.Fits(slots) || q.Covers(slots) }

// Has reports whether the slot counts for the user already at the claim's start.
func (q Quota) Has(slot int) bool {
	return q.limit > 0 && q.count(q.taken[0], []int{slot}) <= q.count(q.taken[0])
}

// Take counts the slots as the user's from the claim's start, if the limit allows them.
func (q Quota) Take(slots []int) {
	if q.limit > 0 && q.Allows(slots) {
		q.taken[0] = append(q.taken[0], slots...)
	}
}

// Within returns those of the slots, in their order, among which any count of them are allowed.
// The user's own are kept first.
func (q Quota) Within(slots []int, count int) []int {
	if q.limit == 0 || q.Peak()+count <= q.limit {
		return slots
	}
	var kept []int
	for _, own := range []bool{true, false} {
		for _, slot := range slots {
			if q.Has(slot) == own && q.Allows(append(kept, slot)) {
				kept = append(kept, slot)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(slots), func(slot int) bool { return !slices.Contains(kept, slot) })
}

// Row returns the user's other leases and bookings of the slot that lie on end with the claim:
// each is less than gap away from it, or from one that does.
func (c Calendar) Row(claim Claim, slot int, gap int64) (row []Claim) {
	rest := slices.DeleteFunc(c.All(), func(other Claim) bool {
		return !other.Lease || other.UID != claim.UID || !c.Overlaps(other, slot)
	})
	for since, ends := claim.Since, claim.Ends; ; {
		i := slices.IndexFunc(rest, func(other Claim) bool { return other.Since-ends < gap && since-other.Ends < gap })
		if i < 0 {
			return row
		}
		since, ends = min(since, rest[i].Since), max(ends, rest[i].Ends)
		row = append(row, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
}
