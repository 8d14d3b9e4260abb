package queue

import (
	"slices"
	"testing"
)

func TestEstimates(t *testing.T) {
	until := func(c Claim, ends int64) Claim { c.Ends = ends; return c }
	lasting := func(w Want, limit int64) Want { w.TimeLimit = limit; return w }
	likely := func(w Want, length int64) Want { w.LikelyLength = length; return w }
	booked := func(m Machine, uid int, since, ends int64, slots ...int) Calendar {
		return Calendar{m, []Claim{{UID: uid, Lease: true, Slots: slots, Since: since, Ends: ends}}}
	}
	one, both, first := want("one", userA, 1, 0, 1), want("both", userB, 2, 0, 1), want("first", userA, 1, 0)
	known := gpus(2, until(hold(userC, 0, 0), 50), until(lease(userC, 0, 1), 80))
	inUse := gpus(2, until(hold(userC, 0, 0), 50))
	inUse.Slots[1].InUse = true
	overstayed := gpus(1, until(hold(userA, 0, 0), 20), until(lease(userC, 0, 0), 80))
	atLimit := gpus(3, until(hold(userC, 0, 0), 20), until(hold(userC, 0, 1), 20), until(hold(userA, 0, 2), 70))
	for name, c := range map[string]struct {
		calendar Calendar
		limit    int
		wants    []Want
		starts   []int64
	}{
		"one after another":       {Calendar{Machine: known}, 0, []Want{lasting(one, 10), lasting(both, 5), one}, []int64{50, 80, 85}},
		"after an endless job":    {Calendar{Machine: known}, 0, []Want{one, one, one}, []int64{50, 80, 0}},
		"beside unlocked use":     {Calendar{Machine: inUse}, 0, []Want{lasting(one, 10), both}, []int64{50, 0}},
		"a job past its limit":    {Calendar{Machine: gpus(1, until(hold(userC, 0, 0), 5))}, 0, []Want{first}, []int64{10}},
		"on the user's lease":     {Calendar{Machine: known}, 0, []Want{want("own", userC, 1, 0, 1)}, []int64{10}},
		"a hold with no limit":    {Calendar{Machine: gpus(1, hold(userC, 0, 0))}, 0, []Want{first}, []int64{0}},
		"its devices have gone":   {Calendar{Machine: known}, 0, []Want{want("w", userA, 1)}, []int64{0}},
		"an end that a log gives": {Calendar{Machine: gpus(1, Claim{ID: "hold", UID: userC, Slots: []int{0}, Ends: 90, Likely: 30})}, 0, []Want{first}, []int64{30}},
		"a booking on end":        {booked(known, userC, 50, 200, 0), 0, []Want{first}, []int64{200}},
		"a gap that is enough":    {booked(known, userC, 60, 200, 0), 0, []Want{lasting(first, 10), lasting(first, 10)}, []int64{50, 200}},
		"a gap that is too short": {booked(known, userC, 60, 200, 0), 0, []Want{likely(first, 11)}, []int64{200}},
		"another device first":    {booked(known, userC, 55, 200, 0), 0, []Want{lasting(one, 10)}, []int64{80}},
		"the user's own booking":  {booked(known, userA, 55, 200, 0), 0, []Want{lasting(first, 10)}, []int64{50}},
		"a booker goes first":     {Calendar{Machine: overstayed}, 0, []Want{lasting(first, 10), lasting(want("booker", userC, 1, 0), 70)}, []int64{90, 20}},
		"a user at the limit":     {Calendar{Machine: atLimit}, 1, []Want{lasting(one, 10), lasting(one, 10)}, []int64{70, 80}},
		"a booking at the limit":  {booked(known, userA, 55, 200, 1), 1, []Want{lasting(first, 10)}, []int64{200}},
	} {
		if got := c.calendar.EstimateStarts(c.wants, 10, func(int) int { return c.limit }); !slices.Equal(got, c.starts) {
			t.Errorf("%s: got %v, want %v", name, got, c.starts)
		}
	}
}
