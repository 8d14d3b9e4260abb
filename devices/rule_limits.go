package devices

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Limits is the machine's house rules as they bind one user. Zero means no limit, and root has none.
type Limits struct {
	MaxLeaseSeconds    float64 `json:"max_lease_seconds,omitempty"`
	MaxDevicesPerUser  int     `json:"max_devices_per_user,omitempty"`
	IdleReleaseSeconds float64 `json:"idle_release_seconds,omitempty"`
	MaxTimeSeconds     float64 `json:"max_time_seconds,omitempty"`
	// Priority says that the user goes before other waiters.
	Priority bool `json:"priority,omitempty"`
	// Entry names the user's own entry in the file, if that has set MaxDevicesPerUser.
	Entry string `json:"entry,omitempty"`
	// File is where they are set.
	File string `json:"file,omitempty"`
}

func (l Limits) rules() limits.Limits {
	length := func(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
	return limits.Limits{
		MaxLease: length(l.MaxLeaseSeconds), MaxDevices: l.MaxDevicesPerUser, IdleRelease: length(l.IdleReleaseSeconds),
		MaxTime: length(l.MaxTimeSeconds), Entry: l.Entry, Path: l.File,
	}
}

func (s *System) applyLimits(v *machineState) error {
	l, err := limits.Load(s.everyones.Dir())
	if err != nil {
		return fmt.Errorf("nothing can be locked until the limits can be read: %w", err)
	}
	if v.site, l = l, l.For(v.uid, v.Time); !s.unlimited {
		v.Limits = Limits{
			MaxLeaseSeconds: l.MaxLease.Seconds(), MaxDevicesPerUser: l.MaxDevices, IdleReleaseSeconds: l.IdleRelease.Seconds(),
			MaxTimeSeconds: l.MaxTime.Seconds(), Entry: l.Entry, File: l.Path,
		}
	}
	v.Limits.Priority = l.Of(v.uid, v.Time).Priority
	return nil
}

// maxDevicesOf returns any user's limit, or 0.
func (v *machineState) maxDevicesOf(uid int) int {
	switch uid {
	case v.uid:
		return v.Limits.MaxDevicesPerUser
	case 0:
		return 0
	}
	return v.site.For(uid, v.Time).MaxDevices
}

// checkLength refuses a lease, a booking or a job that is longer than the limit.
func (v *machineState) checkLength(r Request) error {
	switch l := v.Limits.rules(); {
	case l.MaxTime > 0 && r.TimeLimit > l.MaxTime:
		return invalid("a job of %s is over the limit: %s", units.Typed(r.TimeLimit), l.Rule(limits.MaxTime))
	case l.MaxLease > 0 && r.Lease > l.MaxLease:
		return invalid("a lease of %s is over the limit: %s", units.Typed(r.Lease), l.Rule(limits.MaxLease))
	}
	return nil
}

// renewedTooOften makes max_lease count from the first lease of a row, while someone waits.
// Otherwise a renewal, which goes before the queue, would keep the device for ever.
func (c *candidate) renewedTooOften() objection {
	l, end := c.Limits.rules(), c.Time.Add(c.request.Lease)
	if l.MaxLease == 0 || c.request.Lease == 0 || c.request.books() ||
		!slices.ContainsFunc(c.wants, func(w queue.Want) bool { return w.UID != c.uid && slices.Contains(w.Slots, c.slot) }) {
		return objection{}
	}
	for _, lease := range c.device.Locks {
		first := cmp.Or(lease.FirstSince, lease.Since)
		if lease.Kind == ClaimLease && lease.UID == c.uid && end.After(lease.Expires.Or(end)) && end.Sub(first) > l.MaxLease {
			reason := fmt.Sprintf("waited for, and yours since %s, so it cannot be renewed past %s: %s",
				units.Clock(first, c.Time), units.Clock(first.Add(l.MaxLease), c.Time), l.Rule(limits.MaxLease))
			return objection{heldBack, c.device.State, reason}
		}
	}
	return objection{}
}

// allowance is what max_devices_per_user means for one request. The zero value is no limit.
type allowance struct {
	quota queue.Quota
	// tooMany says that the request alone is over the limit, and atLimit that it is for now.
	tooMany, atLimit bool
}

func (c *candidate) overLimit() objection {
	switch {
	case c.tooMany:
		return objection{forGood, c.device.State, c.describeLimit(c.want.Count, c.allowance)}
	case c.atLimit && !c.quota.Has(c.slot), !c.quota.Allows([]int{c.slot}):
		return objection{heldBack, c.device.State, c.describeLimit(c.want.Count, c.allowance)}
	}
	return objection{}
}

func (v *machineState) describeLimit(count int, a allowance) string {
	rule := v.Limits.rules().Rule(limits.MaxDevices)
	if a.tooMany {
		return fmt.Sprintf("%s are over the limit: %s", text.Count(count, "device"), rule)
	}
	return fmt.Sprintf("you have %s locked or booked, and %d more would be over the limit: %s", text.Count(a.quota.Peak(), "device"), count, rule)
}

// countAllowance counts the user's devices, and those that their earlier waiters are about to take.
func (a *attempt) countAllowance() {
	limit, count := a.Limits.MaxDevicesPerUser, a.want.Count
	if limit <= 0 {
		return
	}
	a.quota, a.tooMany = a.machine.Quota(a.claimInTime(), a.request.books(), limit), count > limit
	if !a.request.books() {
		for _, turn := range a.turnsUpToOwn() {
			if turn.UID == a.uid && turn.Open != nil {
				a.quota.Take(turn.Open[:turn.Count])
			}
		}
	}
	// A device with one of the user's own jobs on it is no help until that ends, and then there is room.
	offered := slices.DeleteFunc(slices.Clone(a.pool), func(slot int) bool {
		return !a.request.books() && a.quota.Has(slot) && len(a.machine.Conflicts(a.claimLike(), slot)) > 0
	})
	a.atLimit = len(a.quota.Within(offered, count)) < min(count, len(offered))
}

// keepWithinLimit leaves open only slots that the limit allows, and reports whether they are enough.
func (a *attempt) keepWithinLimit() bool {
	if a.turn.Open == nil {
		return true
	}
	if a.turn.Open = a.quota.Within(a.turn.Open, a.want.Count); len(a.turn.Open) < a.want.Count {
		a.turn.Open, a.atLimit = nil, true
	}
	return a.turn.Open != nil
}

// claimsAtLimit returns the user's own claims and bookings, if they are what holds the request back.
func (a *attempt) claimsAtLimit() []queue.Claim {
	if !a.atLimit {
		return nil
	}
	return slices.DeleteFunc(a.machine.All(), func(c queue.Claim) bool { return c.UID != a.uid })
}

// tooLongInARow makes max_lease count a user's bookings and leases on end as one lease. A booking
// goes before the queue and cannot be cut short later, so this holds even while nobody waits.
func (c *candidate) tooLongInARow() objection {
	l, own := c.Limits.rules(), c.request.period(c.uid, c.Time)
	if l.MaxLease == 0 || c.request.Lease == 0 {
		return objection{}
	}
	gap, awaited := c.usefulGap(c.slot)
	row := c.machine.Row(own, c.slot, int64(gap))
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
