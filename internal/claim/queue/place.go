package queue

import (
	"cmp"
	"slices"
)

// ServingOrder sorts wants as they will really be served. [Machine.Order] holds only until the
// next grant, which sends all of that user's wants to the back: so users take turns.
func (m Machine) ServingOrder(wants []Want) []Want {
	type place struct{ round, user int }
	wants = m.Order(wants)
	places, next := make(map[string]place, len(wants)), map[int]place{}
	for _, w := range wants {
		p, seen := next[w.UID]
		if !seen {
			p.user = len(next)
		}
		places[w.ID], next[w.UID] = p, place{p.round + 1, p.user}
	}
	slices.SortFunc(wants, func(a, b Want) int {
		x, y := places[a.ID], places[b.ID]
		return cmp.Or(cmp.Compare(x.round, y.round), cmp.Compare(x.user, y.user))
	})
	return wants
}

// Tally is how many wants a user has, and the first one's ticket.
type Tally struct {
	Count int
	First int64
}

// Add counts one more want.
func (t Tally) Add(ticket int64) Tally {
	if t.Count > 0 {
		ticket = min(ticket, t.First)
	}
	return Tally{t.Count + 1, ticket}
}

// Place returns the position, from 1, that [Machine.ServingOrder] gives the user's want with
// ownAhead of their own before it. It needs only a tally for each uid, the user's included.
func (m Machine) Place(tallies map[int]Tally, uid, ownAhead int) int {
	var firsts []Want
	for user, tally := range tallies {
		firsts = append(firsts, Want{UID: user, Ticket: tally.First})
	}
	place, rounds := 0, ownAhead+1
	for _, first := range m.Order(firsts) {
		place += min(tallies[first.UID].Count, rounds)
		if first.UID == uid {
			rounds-- // the users after this one have had a turn less
		}
	}
	return place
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
