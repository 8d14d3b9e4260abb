package queue

import (
	"cmp"
	"math"
	"slices"
)

const never = math.MaxInt64

// EstimateStarts returns when each want should start, in Unix nanoseconds, or 0 where that depends
// on a job with no known end or on use without a lock. The wants are in serving order. Jobs with no
// likely end are taken to use all their time and shares the whole device, so the real start is often earlier.
func (m Machine) EstimateStarts(wants []Want, now int64) []int64 {
	busyUntil := make([]int64, len(m.Slots)) // by the wants served so far
	starts := make([]int64, len(wants))
	type offer struct {
		slot int
		at   int64
	}
	for i, w := range wants {
		offers := make([]offer, len(w.Slots))
		for j, slot := range w.Slots {
			offers[j] = offer{slot, max(now, busyUntil[slot], m.freeAt(w, slot))}
		}
		if len(offers) < w.Count {
			continue
		}
		slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.at, b.at) })
		start, end := offers[w.Count-1].at, int64(never)
		if start != never {
			starts[i] = start
		}
		if w.TimeLimit > 0 && w.TimeLimit < never-start {
			end = start + w.TimeLimit
		}
		for _, taken := range offers[:w.Count] {
			busyUntil[taken.slot] = end
		}
	}
	return starts
}

// freeAt returns when the claims that keep the slot from w will all have ended.
func (m Machine) freeAt(w Want, slot int) (at int64) {
	blockers := m.Conflicts(w.claim(nil), slot)
	if len(blockers) == 0 && m.Fit(w, slot) != Fits {
		return never
	}
	for _, c := range blockers {
		at = max(at, min(cmp.Or(c.Ends, never), cmp.Or(c.Likely, never)))
	}
	return at
}
