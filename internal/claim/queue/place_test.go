package queue

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The reference serves one want at a time, and sorts the rest again after each.
func TestPlacesAreTheOrderOfService(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := gpus(1)
		m.Served = map[int]int64{}
		var wants []Want
		for i, uid := range rapid.SliceOfN(rapid.IntRange(1, 4), 1, 20).Draw(t, "users") {
			w := Want{ID: fmt.Sprint("w", i), UID: uid, Ticket: int64(2 * i)}
			wants = append(wants, w)
			m.Served[uid] = rapid.Int64Range(0, 40).Draw(t, "latest turn")
		}
		served := m.ServingOrder(wants)
		for i, w := range served {
			wants = m.Order(wants)
			if wants[0].ID != w.ID {
				t.Fatalf("#%d is %s, not %s", i+1, wants[0].ID, w.ID)
			}
			m.Served[w.UID], wants = int64(100+i), wants[1:]
		}
	})
}

func TestEstimates(t *testing.T) {
	until := func(c Claim, ends int64) Claim { c.Ends = ends; return c }
	lasting := func(w Want, limit int64) Want { w.TimeLimit = limit; return w }
	one, both := want("one", userA, 1, 0, 1), want("both", userB, 2, 0, 1)
	known := gpus(2, until(hold(userC, 0, 0), 50), until(lease(userC, 0, 1), 80))
	inUse := gpus(2, until(hold(userC, 0, 0), 50))
	inUse.Slots[1].InUse = true
	for name, c := range map[string][2][]int64{
		"one after another":     {known.EstimateStarts([]Want{lasting(one, 10), lasting(both, 5), one}, 10), {50, 80, 85}},
		"after an endless job":  {known.EstimateStarts([]Want{one, one, one}, 10), {50, 80, 0}},
		"beside unlocked use":   {inUse.EstimateStarts([]Want{lasting(one, 10), both}, 10), {50, 0}},
		"a job past its limit":  {known.EstimateStarts([]Want{one}, 60), {60}},
		"on the user's lease":   {known.EstimateStarts([]Want{want("own", userC, 1, 0, 1)}, 10), {10}},
		"a hold with no limit":  {gpus(1, hold(userC, 0, 0)).EstimateStarts([]Want{want("w", userA, 1, 0)}, 10), {0}},
		"its devices have gone": {known.EstimateStarts([]Want{want("w", userA, 1)}, 10), {0}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("%s: got %v, want %v", name, c[0], c[1])
		}
	}
}
