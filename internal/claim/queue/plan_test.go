package queue

import (
	"fmt"
	"strings"
	"testing"
)

func want(id string, uid, count int, slots ...int) Want {
	return Want{ID: id, UID: uid, Count: count, Slots: slots}
}

// planOf gives the wants their tickets in order, and prints what each may take.
func planOf(m Machine, wants ...Want) string {
	for i := range wants {
		wants[i].Ticket = int64(i + 1)
	}
	var turns []string
	for _, turn := range m.Plan(wants) {
		turns = append(turns, fmt.Sprint(turn.ID, turn.Open))
	}
	return strings.Join(turns, " ")
}

func TestPlan(t *testing.T) {
	altered := func(m Machine, change func(s []Slot)) Machine { change(m.Slots); return m }
	justStarted := hold(userA, 0, 0)
	justStarted.Since = 100
	justServed := Machine{Slots: gpus(1).Slots, Served: map[int]int64{userA: 100}}
	big, small := want("big", userA, 2, 0, 1), want("small", userB, 1, 0, 1)
	firstInUse := altered(gpus(2), func(s []Slot) {
		s[0].InUse, s[0].FreeMemory = true, 30
		s[0].Use = Use{Free: 30, FreeAfterJobs: 30, Unlocked: []int{userC}}
	})
	inAShare := altered(gpus(2, hold(userC, 50, 0)), func(s []Slot) {
		s[0].InUse, s[0].Use.Free = true, 30
		s[0].Use.ByHold = map[string]uint64{"hold": 50}
	})
	own := func(id string, share uint64) Want {
		return Want{ID: id, UID: userC, Count: 1, Slots: []int{0}, Share: share}
	}
	besideServer := Machine{Slots: firstInUse.Slots, Claims: []Claim{hold(userC, 15, 0)}}
	named, roomy, sharer := small, small, small
	named.Named, roomy.MinFree, sharer.Share = true, 40, 20

	for name, c := range map[string][2]string{
		"in ticket order":                 {planOf(gpus(2), small, want("next", userC, 1, 0, 1)), "small[0 1] next[1]"},
		"a large job gathers":             {planOf(gpus(2, hold(userC, 0, 0)), big, small), "big[] small[]"},
		"not while another's lease lasts": {planOf(gpus(2, lease(userC, 0, 0)), big, small), "big[] small[1]"},
		"nor behind unlocked use":         {planOf(firstInUse, big, small), "big[] small[1]"},
		"nor behind an unusable device":   {planOf(altered(gpus(2), func(s []Slot) { s[0].Unusable = true }), big, small), "big[] small[1]"},
		"users take turns":                {planOf(gpus(2, justStarted), want("sweep", userA, 1, 0, 1), small), "small[1] sweep[]"},
		"even once the job has ended":     {planOf(justServed, want("sweep", userA, 1, 0), want("small", userB, 1, 0)), "small[0] sweep[]"},
		"own lease first":                 {planOf(gpus(2, lease(userB, 0, 1)), small), "small[1 0]"},
		"own lease ahead of a gatherer": {
			planOf(gpus(3, hold(userC, 0, 0), lease(userB, 0, 2)), want("big", userA, 2, 0, 1, 2), want("small", userB, 1, 1, 2)), "big[] small[2]"},
		"but not ahead of one's own":   {planOf(gpus(2, hold(userC, 0, 0), lease(userA, 0, 1)), big, want("later", userA, 1, 1)), "big[] later[]"},
		"one type of device":           {planOf(altered(gpus(3), func(s []Slot) { s[0].Group = "hip" }), want("big", userA, 2, 0, 1, 2)), "big[1 2]"},
		"named though in use":          {planOf(firstInUse, named), "small[0 1]"},
		"enough free memory":           {planOf(altered(gpus(2), func(s []Slot) { s[0].FreeMemory = 30 }), roomy), "small[1]"},
		"no share beside strangers":    {planOf(firstInUse, sharer), "small[1]"},
		"a share beside other shares":  {planOf(inAShare, sharer), "small[0 1]"},
		"shares beside one's own work": {planOf(firstInUse, own("a", 20), own("b", 10), own("c", 10)), "a[0] b[0] c[]"},
		"a large share gathers":        {planOf(besideServer, own("a", 20), own("b", 10)), "a[] b[]"},
		"unless it can never fit":      {planOf(besideServer, own("a", 40), own("whole", 0), own("b", 10)), "a[] whole[] b[0]"},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %s, want %s", name, c[0], c[1])
		}
	}
}

func TestBehindNamesTheWaiterAhead(t *testing.T) {
	first, second := want("first", userA, 1, 0), want("second", userB, 1, 0)
	first.Share, second.Share, second.Ticket = 30, 30, 1
	if got := gpus(1, hold(userC, 30, 0)).Plan([]Want{second, first})[1]; got.Behind[0] != "first" {
		t.Errorf("got %+v", got)
	}
}
