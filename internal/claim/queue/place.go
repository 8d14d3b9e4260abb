package queue

import (
	"slices"
)

// ServingOrder sorts wants as they will really be served. [Machine.Order] holds only until the
// next grant, which sends all of that user's wants to the back: so users take turns.
func (m Machine) ServingOrder(wants []Want) []Want {
	var users []int
	lines := map[int][]Want{}
	for _, w := range m.Order(wants) {
		if lines[w.UID] = append(lines[w.UID], w); len(lines[w.UID]) == 1 {
			users = append(users, w.UID)
		}
	}
	served := make([]Want, 0, len(wants))
	for round := 0; len(served) < len(wants); round++ {
		users = slices.DeleteFunc(users, func(uid int) bool { return len(lines[uid]) == round })
		for _, uid := range users {
			served = append(served, lines[uid][round])
		}
	}
	slices.SortStableFunc(served, comparePriority)
	return served
}

// Rivals returns, for each of the want's slots, the ids of the wants that will be served before it
// and could use that slot, in order. It leaves out those that need more than the end of running jobs.
func (m Machine) Rivals(w Want, others []Want) map[int][]string {
	contenders := []Want{w}
	for _, turn := range m.Plan(append([]Want{w}, others...)) {
		if turn.ID != w.ID && turn.Contested != nil {
			turn.Slots = turn.Contested
			contenders = append(contenders, turn.Want)
		}
	}
	rivals := map[int][]string{}
	for _, rival := range m.ServingOrder(contenders) {
		if rival.ID == w.ID {
			break
		}
		for _, slot := range rival.Slots {
			rivals[slot] = append(rivals[slot], rival.ID)
		}
	}
	return rivals
}
