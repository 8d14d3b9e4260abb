package devices

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/units"
)

// tooLongInARow makes max_lease count a user's bookings and leases on end as one lease. A booking
// goes before the queue and cannot be cut short later, so this holds even while nobody waits.
func (c *candidate) tooLongInARow() objection {
	l, own := c.Limits.rules(), c.request.period(c.uid, c.Time)
	if l.MaxLease == 0 || c.request.Lease == 0 {
		return objection{}
	}
	gap, awaited := c.usefulGap(c.slot)
	row := c.calendar().Row(own, c.slot, int64(gap))
	now := c.Time.UnixNano()
	if !c.request.books() && !slices.ContainsFunc(row, func(other queue.Claim) bool { return other.Since > now }) {
		return objection{} // a plain renewal
	}
	first, last := time.Unix(0, own.Since), time.Unix(0, own.Ends)
	for _, other := range c.claimsOf(row) {
		first = slices.MinFunc([]time.Time{first, cmp.Or(other.FirstSince, other.Since)}, time.Time.Compare)
		last = slices.MaxFunc([]time.Time{last, other.Expires.Or(last)}, time.Time.Compare)
	}
	if !awaited && first.Before(c.Time) { // as for a renewal, the time so far is forgiven
		first = c.Time
	}
	if last.Sub(first) <= l.MaxLease {
		return objection{}
	}
	reason := fmt.Sprintf("yours just before or after that, and from %s to %s with no gap of %s counts as one lease: %s",
		units.Clock(first, c.Time), units.Clock(last, c.Time), units.Typed(gap), l.Rule(limits.MaxLease))
	return objection{heldBack, c.device.State, reason}
}

// usefulGap returns the time between two bookings in which another user can start a job on the
// slot, and whether one waits for it now.
func (v *machineState) usefulGap(slot int) (gap time.Duration, awaited bool) {
	maxLease := v.Limits.rules().MaxLease
	gap = min(time.Hour, maxLease/2)
	for _, w := range v.wants {
		if w.UID != v.uid && slices.Contains(w.Slots, slot) {
			gap, awaited = max(gap, min(time.Duration(cmp.Or(w.TimeLimit, w.LikelyLength)), maxLease)), true
		}
	}
	return gap, awaited
}
