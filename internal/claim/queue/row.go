package queue

import "slices"

// Row returns the user's other leases and bookings of the slot that lie on end with the claim:
// each is less than gap away from it, or from one that does.
func (c Calendar) Row(claim Claim, slot int, gap int64) (row []Claim) {
	rest := slices.DeleteFunc(slices.Concat(c.Claims, c.Bookings), func(other Claim) bool {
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
