package devices

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// maxBookings is the limit for one user.
const maxBookings = 100

func (r Request) books() bool { return !r.From.IsZero() }

// period returns the claim that the request would be at that time, without its devices.
func (r Request) period(uid int, now time.Time) queue.Claim {
	c := queue.Claim{UID: uid, Since: cmp.Or(r.From, now).UnixNano()}
	if length := int64(cmp.Or(r.Lease, r.TimeLimit)); length > 0 {
		c.Ends = c.Since + min(length, math.MaxInt64-c.Since)
	}
	return c
}

// likelyPeriod is period, with the likely end for a job that has no limit.
func (r Request) likelyPeriod(uid int, now time.Time) queue.Claim {
	r.TimeLimit = cmp.Or(r.TimeLimit, r.Likely)
	return r.period(uid, now)
}

func (a *attempt) claimInTime() queue.Claim { return a.request.period(a.uid, a.Time) }

// checkBooking refuses a booking that no state of the devices could make possible.
func (v *machineState) checkBooking(r Request) error {
	own := slices.DeleteFunc(slices.Clone(v.machine.Bookings), func(b queue.Claim) bool { return b.UID != v.uid })
	switch {
	case !r.books():
	case r.From.Before(v.Time):
		return classified{ErrInvalid, units.Date(r.From) + " is in the past"}
	case r.From.Sub(v.Time) > lockfile.MaxAhead:
		return classified{ErrInvalid, "a booking starts at most 14 days ahead, which is until " + units.Date(v.Time.Add(lockfile.MaxAhead))}
	case len(own) >= maxBookings:
		return &BusyError{Summary: fmt.Sprintf("you have %d bookings, which is the limit", len(own))}
	}
	return nil
}

func (c *candidate) booked() objection {
	inTheWay := c.machine.InTheWay(c.request.likelyPeriod(c.uid, c.Time), c.request.books(), c.slot)
	if len(inTheWay) == 0 {
		return objection{}
	}
	return objection{heldBack, StateLocked, c.describeClaims(c.claimsOf(inTheWay))}
}

// atRisk returns the first claim that the request may run into on the slot, because one of the two is
// a booking and the other a job with no time limit.
func (a *attempt) atRisk(slot int) (queue.Claim, bool) {
	var others []queue.Claim
	if own := a.claimInTime(); a.request.books() {
		others = slices.DeleteFunc(a.machine.Conflicts(a.claimLike(), slot), func(c queue.Claim) bool { return c.Ends != 0 })
	} else if own.Ends == 0 {
		others = a.machine.Across(own, slot)
	}
	if len(others) == 0 {
		return queue.Claim{}, false
	}
	return others[0], true
}

// bookingsAtRisk returns the first booking of each slot that a job may run into.
func (a *attempt) bookingsAtRisk(slots []int) (bookings []Claim) {
	for _, slot := range slots {
		if b, risky := a.atRisk(slot); risky && !slices.ContainsFunc(bookings, func(seen Claim) bool { return seen.ID == b.ID }) {
			bookings = append(bookings, a.claims[b.ID])
		}
	}
	return bookings
}

// compareRisk puts slots at risk last. Among them the latest booking, or the newest job, comes first.
func (a *attempt) compareRisk(x, y int) int {
	safeUntil := func(slot int) int64 {
		if other, risky := a.atRisk(slot); risky {
			return other.Since
		}
		return math.MaxInt64
	}
	return cmp.Compare(safeUntil(y), safeUntil(x))
}

func (a *attempt) riskWarning(slot int) string {
	other, risky := a.atRisk(slot)
	if !risky {
		return ""
	}
	fact := a.Devices[slot].ID + " is " + a.describeClaims([]Claim{a.claims[other.ID]})
	if a.request.books() {
		return fact + "; that job has no time limit, and you will wait if it still runs at your start"
	}
	return fact + "; this job has no time limit, and will keep them waiting if it still runs then"
}

// nextFree says when a refused booking could start instead. That is at the end of some claim,
// or a gap after one of the user's own.
func (a *attempt) nextFree() string {
	nextMinute := func(at int64) int64 { return time.Unix(0, at-1).Truncate(time.Minute).Add(time.Minute).UnixNano() }
	var starts []int64
	for _, c := range a.machine.All() {
		if c.Ends > a.request.From.UnixNano() {
			starts = append(starts, nextMinute(c.Ends))
		}
		for _, slot := range c.Slots {
			if gap, _ := a.usefulGap(slot); c.UID == a.uid && gap > 0 && c.Ends+int64(gap) > a.request.From.UnixNano() {
				starts = append(starts, nextMinute(c.Ends+int64(gap)))
			}
		}
	}
	slices.Sort(starts)
	quiet := *a.machineState
	r := a.request
	named := a.pool
	quiet.log = nil
	if a.automatic {
		named = nil
	}
	for _, start := range slices.Compact(starts) {
		r.From = time.Unix(0, start)
		if later, err := quiet.plan(r, named, "", 0); err == nil && later.turn.Open != nil {
			return "the next free time is " + units.Date(r.From)
		}
	}
	return "no later time within 14 days is free"
}

func (a *attempt) bookingSummary() string {
	what := text.Count(a.want.Count, "device")
	if a.want.Named && len(a.pool) == 1 {
		what = a.Devices[a.pool[0]].ID
	}
	return fmt.Sprintf("cannot book %s for %s from %s", what, units.Typed(a.request.Lease), units.Clock(a.request.From, a.Time))
}

// nextInCalendar returns when time alone next changes what a booking or a limit means for the
// request, or the zero time.
func (a *attempt) nextInCalendar() time.Time {
	own := a.request.likelyPeriod(a.uid, a.Time)
	var moments []int64
	for _, b := range a.machine.Bookings {
		if moments = append(moments, b.Since); own.Ends != 0 {
			moments = append(moments, b.Since-(own.Ends-own.Since))
		}
	}
	for _, c := range a.claimsAtLimit() {
		moments = append(moments, c.Ends)
	}
	if moments = slices.DeleteFunc(moments, func(at int64) bool { return at < own.Since }); len(moments) == 0 {
		return time.Time{}
	}
	return time.Unix(0, slices.Min(moments)).Add(time.Millisecond) // a state's time is cut to that
}
