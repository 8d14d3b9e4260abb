package queue

import (
	"cmp"
	"math"
	"slices"
)

const never = math.MaxInt64

// EstimateStarts returns by when each want should start, in Unix nanoseconds, or 0 where that depends
// on a job with no known end or on use without a lock. The wants are in serving order. Jobs with no
// likely end are taken to use all their time and shares the whole device, so the real start is often earlier.
// maxDevices gives a user's limit, or 0.
func (c Calendar) EstimateStarts(wants []Want, now int64, maxDevices func(uid int) int) []int64 {
	f := forecast{Calendar: c, now: now, maxDevices: maxDevices, busyUntil: make([]int64, len(c.Slots)), users: map[int]*userForecast{}}
	f.Bookings = slices.SortedStableFunc(slices.Values(c.Bookings), func(a, b Claim) int { return cmp.Compare(a.Since, b.Since) })
	starts := make([]int64, len(wants))
	// Nobody is ahead of a user on their own lease.
	for i, w := range wants {
		leased, ends := c.leasedPart(w)
		if start, slots := f.earliest(w, leased); start < ends {
			starts[i] = f.take(w, start, slots)
		}
	}
	for i, w := range wants {
		if starts[i] == 0 {
			start, slots := f.earliest(w, w.Slots)
			starts[i] = f.take(w, start, slots)
		}
	}
	return starts
}

// leasedPart returns those of the want's slots that its user has leased, and when the first such lease ends.
func (m Machine) leasedPart(w Want) (slots []int, ends int64) {
	ends = never
	for _, c := range m.Claims {
		for _, slot := range c.Slots {
			if c.Lease && c.UID == w.UID && slices.Contains(w.Slots, slot) && !slices.Contains(slots, slot) {
				slots, ends = append(slots, slot), min(ends, c.Ends)
			}
		}
	}
	return slots, ends
}

// forecast is the calendar with the wants that have been served so far.
type forecast struct {
	Calendar
	now        int64
	maxDevices func(uid int) int
	busyUntil  []int64 // by slot
	users      map[int]*userForecast
}

// userForecast is what counts against one user's limit.
type userForecast struct {
	limit     int
	hasUntil  []int64 // by slot
	lastStart int64
}

func (f *forecast) user(uid int) *userForecast {
	if f.users[uid] == nil {
		u := &userForecast{limit: f.maxDevices(uid), hasUntil: make([]int64, len(f.Slots))}
		for _, c := range f.Claims {
			for _, slot := range c.Slots {
				if c.UID == uid {
					u.hasUntil[slot] = max(u.hasUntil[slot], c.likelyEnd())
				}
			}
		}
		f.users[uid] = u
	}
	return f.users[uid]
}

type offer struct {
	slot int
	at   int64
}

// earliest returns when w can have enough of the slots, and which they are.
func (f *forecast) earliest(w Want, slots []int) (start int64, chosen []int) {
	if len(slots) < w.Count {
		return never, nil
	}
	offers := make([]offer, len(slots))
	for i, slot := range slots {
		offers[i] = offer{slot, max(f.busyUntil[slot], f.freeAt(w, slot))}
	}
	for start = max(f.now, f.user(w.UID).lastStart); ; {
		for i, o := range offers {
			offers[i].at = f.afterBookings(w, o.slot, max(o.at, start))
		}
		slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.at, b.at) })
		chosen = chosen[:0]
		for _, o := range offers[:w.Count] {
			chosen = append(chosen, o.slot)
		}
		next := offers[w.Count-1].at
		if next == start {
			next = f.withinLimit(w, chosen, start)
		}
		if next == start || next == never {
			return next, chosen
		}
		start = next
	}
}

// afterBookings returns the first time, from at on, when no other user's booking keeps w from the slot.
func (f *forecast) afterBookings(w Want, slot int, at int64) int64 {
	for _, b := range f.Bookings {
		if b.UID != w.UID && at < b.Ends && b.Since-at < max(cmp.Or(w.TimeLimit, w.LikelyLength), 1) && f.Overlaps(b, slot) {
			at = b.Ends
		}
	}
	return at
}

// withinLimit returns at if the user may then have the slots too, and otherwise when they next lose a device.
func (f *forecast) withinLimit(w Want, chosen []int, at int64) int64 {
	u := f.user(w.UID)
	if u.limit == 0 {
		return at
	}
	var has []int
	next := int64(never)
	for slot, until := range u.hasUntil {
		if until > at {
			has, next = append(has, slot), min(next, until)
		}
	}
	for _, b := range f.Bookings {
		if b.UID == w.UID && at < b.Ends && b.Since-at < max(w.TimeLimit, 1) {
			has, next = append(has, b.Slots...), min(next, b.Ends)
		}
	}
	if (Quota{limit: u.limit, slots: f.Slots, taken: [][]int{has}}).Allows(chosen) {
		return at
	}
	return next
}

// take gives the slots to w, and returns its start, or 0 for never.
func (f *forecast) take(w Want, start int64, slots []int) int64 {
	u, end := f.user(w.UID), int64(never)
	if w.TimeLimit > 0 && w.TimeLimit < never-start {
		end = start + w.TimeLimit
	}
	for _, slot := range slots {
		f.busyUntil[slot], u.hasUntil[slot] = end, max(u.hasUntil[slot], end)
	}
	if start == never {
		return 0
	} else if u.limit > 0 {
		u.lastStart = start
	}
	return start
}

// freeAt returns when the claims that keep the slot from w will all have ended.
func (m Machine) freeAt(w Want, slot int) (at int64) {
	blockers := m.Conflicts(w.claim(nil), slot)
	if len(blockers) == 0 && m.Fit(w, slot) != Fits {
		return never
	}
	for _, c := range blockers {
		at = max(at, c.likelyEnd())
	}
	return at
}

func (c Claim) likelyEnd() int64 { return min(cmp.Or(c.Ends, never), cmp.Or(c.Likely, never)) }
