package queue

import (
	"fmt"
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

func TestPriorityGoesFirstAndTheRestStillTakeTurns(t *testing.T) {
	var wants []Want
	for i, uid := range []int{userA, userA, userB, userB, userC, userC} {
		wants = append(wants, Want{ID: string(rune('a' + i)), UID: uid, Ticket: int64(i + 1), Priority: uid == userC})
	}
	order := ""
	for _, w := range gpus(1).ServingOrder(wants) {
		order += w.ID
	}
	if order != "efacbd" {
		t.Error(order)
	}
}
