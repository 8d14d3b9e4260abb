package queue

import (
	"math"
	"slices"
	"testing"
)

const (
	userA = iota + 1
	userB
	userC
)

func gpus(n int, claims ...Claim) Machine {
	return Machine{Slots: slices.Repeat([]Slot{{Group: "cuda", Parent: -1, Memory: 80, FreeMemory: 80, Use: Use{Free: 80, FreeAfterJobs: 80}}}, n), Claims: claims}
}

func hold(uid int, share uint64, slots ...int) Claim {
	return Claim{ID: "hold", UID: uid, Granted: true, Share: share, Slots: slots}
}

func lease(uid int, share uint64, slots ...int) Claim {
	return Claim{ID: "lease", UID: uid, Lease: true, Granted: true, Share: share, Slots: slots}
}

func TestConflicts(t *testing.T) {
	shares := func(n int) []Claim { return slices.Repeat([]Claim{hold(userB, 20, 0)}, n) }
	for name, c := range map[string]struct {
		live     []Claim
		claim    Claim
		conflict bool
	}{
		"another device":                {[]Claim{hold(userB, 0, 1)}, hold(userA, 0, 0), false},
		"another's hold":                {[]Claim{hold(userB, 0, 1, 0)}, hold(userA, 0, 0), true},
		"a pending claim":               {[]Claim{{UID: userB, Slots: []int{0}}}, hold(userA, 0, 0), true},
		"own second job":                {[]Claim{hold(userA, 0, 0)}, hold(userA, 0, 0), true},
		"job on own lease":              {[]Claim{lease(userA, 0, 0)}, hold(userA, 0, 0), false},
		"lease over own job":            {[]Claim{hold(userA, 0, 0)}, lease(userA, 0, 0), false},
		"another's lease":               {[]Claim{lease(userB, 0, 0)}, hold(userA, 0, 0), true},
		"fourth share of four":          {shares(3), hold(userA, 20, 0), false},
		"fifth share of four":           {shares(4), hold(userA, 20, 0), true},
		"exclusive beside a share":      {shares(1), hold(userA, 0, 0), true},
		"share beside an exclusive":     {[]Claim{hold(userB, 0, 0)}, hold(userA, 1, 0), true},
		"job counts inside its lease":   {[]Claim{lease(userB, 40, 0), hold(userB, 40, 0)}, hold(userA, 40, 0), false},
		"job larger than its lease":     {[]Claim{lease(userB, 20, 0), hold(userB, 60, 0)}, hold(userA, 40, 0), true},
		"shares that overflow a number": {[]Claim{hold(userB, math.MaxInt64, 0), hold(userC, math.MaxInt64, 0)}, hold(userA, 20, 0), true},
		"instance of a held GPU":        {[]Claim{hold(userB, 0, 1)}, hold(userA, 0, 2), true},
		"GPU with a held instance":      {[]Claim{hold(userB, 0, 2)}, hold(userA, 0, 1), true},
		"share of a shared GPU's part":  {[]Claim{hold(userB, 1, 1)}, hold(userA, 1, 2), true},
		"sibling instance":              {[]Claim{hold(userB, 0, 3)}, hold(userA, 0, 2), false},
	} {
		m := gpus(4, c.live...)
		m.Slots[2].Parent, m.Slots[3].Parent, c.claim.ID = 1, 1, "new"
		m.Claims = append(slices.Clone(m.Claims), c.claim)
		if got := m.Conflicts(c.claim, c.claim.Slots[0]); (len(got) > 0) != c.conflict {
			t.Errorf("%s: conflicts are %+v", name, got)
		}
	}
}

func TestClosest(t *testing.T) {
	// Pairs share a switch and fours a NUMA node.
	distance := func(a, b int) int {
		switch {
		case a/2 == b/2:
			return 10
		case a/4 == b/4:
			return 30
		}
		return 50
	}
	for _, c := range []struct {
		open, want []int
		fixed      int
	}{
		{open: []int{0, 2, 4, 5}, want: []int{4, 5}},
		{open: []int{0, 1, 2, 4, 5, 6, 7}, want: []int{4, 5, 6, 7}},
		{open: []int{6, 7, 0, 1}, want: []int{6, 7}},
		{open: []int{3, 1}, want: []int{3}},
		{open: []int{0, 4, 5, 2}, fixed: 1, want: []int{0, 2}},
		{open: []int{0, 7, 1}, fixed: 2, want: []int{0, 7}},
	} {
		if got := slices.Sorted(slices.Values(Closest(c.open, c.fixed, len(c.want), distance))); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
