package queue

import (
	"cmp"
	"maps"
	"slices"
)

// Want is a request for devices, by a waiter or by a newcomer.
type Want struct {
	ID      string
	UID     int
	Ticket  int64
	Slots   []int // all acceptable ones, best first
	Count   int
	Named   bool // a named device is taken even if it is in use
	Lease   bool
	Share   uint64
	MinFree uint64
	// Expects holds the slots that it counts on even while they are in use with no job.
	Expects      []int
	TimeLimit    int64 // nanoseconds, or 0 for none
	LikelyLength int64 // how long one with no limit wants clear of bookings
	OnlyFree     bool  // neither a name nor a lease lets it start beside other work
	Priority     bool  // it goes before all that have none
	Running      bool  // as in a Claim
}

func (w Want) claim(slots []int) Claim {
	return Claim{ID: w.ID, UID: w.UID, Lease: w.Lease, Share: w.Share, Slots: slots, Running: w.Running}
}

// Turn is what the plan leaves for one want.
type Turn struct {
	Want
	// Open lists the slots that it may take now, its user's idle leases first. It is nil
	// unless there are enough of them in one group.
	Open []int
	// Behind maps each slot that is kept from it for an earlier waiter to that waiter's id.
	Behind map[int]string
	// Contested lists the slots that it could have now or once running jobs end, if those are enough.
	Contested []int
}

// Order sorts wants by priority, then by turn: a user whose job has just started goes behind those waiting.
func (m Machine) Order(wants []Want) []Want {
	lastTurn := map[int]int64{}
	maps.Copy(lastTurn, m.Served)
	for _, c := range m.Claims {
		if !c.Lease && c.Granted {
			lastTurn[c.UID] = max(lastTurn[c.UID], c.Since)
		}
	}
	wants = slices.Clone(wants)
	slices.SortFunc(wants, func(a, b Want) int {
		return cmp.Or(
			comparePriority(a, b),
			cmp.Compare(max(a.Ticket, lastTurn[a.UID]), max(b.Ticket, lastTurn[b.UID])),
			cmp.Compare(a.Ticket, b.Ticket), cmp.Compare(a.ID, b.ID))
	})
	return wants
}

func comparePriority(a, b Want) int {
	switch {
	case a.Priority == b.Priority:
		return 0
	case a.Priority:
		return -1
	}
	return 1
}

// Plan walks the wants in order and returns each one's turn. Every claimant computes the same plan.
func (m Machine) Plan(wants []Want) []Turn {
	p := planner{now: m, planned: Machine{Slots: m.Slots, Claims: slices.Clone(m.Claims)}}
	p.jobless = Machine{Slots: m.Slots, Claims: slices.DeleteFunc(slices.Clone(m.Claims), func(c Claim) bool { return !c.Lease })}
	turns := make([]Turn, 0, len(wants))
	for _, w := range m.Order(wants) {
		turns = append(turns, p.serve(w))
	}
	return turns
}

type planner struct {
	now       Machine    // as it is
	planned   Machine    // with the waiters served so far
	jobless   Machine    // once every job has ended
	gathering []gatherer // each user's first waiter for each slot, in turn
}

type gatherer struct {
	uid, slot int
	id        string
}

func (p *planner) serve(w Want) Turn {
	turn := Turn{Want: w}
	var leased, others, leasedInUse []int
	reachable := make([]int, 0, len(w.Slots))
	for _, slot := range w.Slots {
		if p.isFreeAfterJobs(w, slot) {
			reachable = append(reachable, slot)
		}
		if p.now.blocks(w.claim(nil), slot) || p.now.Fit(w, slot) != Fits {
			continue
		}
		ownLease := p.now.Leased(w.UID, slot)
		switch ahead := p.keptFor(w, slot, ownLease); {
		case ahead != "":
			if turn.Behind == nil {
				turn.Behind = map[int]string{}
			}
			turn.Behind[slot] = ahead
		case ownLease && p.crowded(w, slot):
			leasedInUse = append(leasedInUse, slot)
		case ownLease:
			leased = append(leased, slot)
		default:
			others = append(others, slot)
		}
	}
	turn.Contested = p.firstFullGroup(reachable, w)
	if turn.Open = p.firstFullGroup(slices.Concat(leased, others, leasedInUse), w); turn.Open != nil {
		p.planned.Claims = append(p.planned.Claims, w.claim(turn.Open[:w.Count]))
		return turn
	}
	// A waiter gathers devices only if waiting for running jobs is enough to serve it.
	for _, slot := range turn.Contested {
		if !slices.ContainsFunc(p.gathering, func(g gatherer) bool { return g.uid == w.UID && g.slot == slot }) {
			p.gathering = append(p.gathering, gatherer{w.UID, slot, w.ID})
		}
	}
	return turn
}

// crowded reports whether a job would have to squeeze in beside something that runs on the slot,
// such as a notebook on its user's lease.
func (p *planner) crowded(w Want, slot int) bool {
	s := p.now.Slots[slot]
	return s.InUse && !s.OnlyUnwell && !w.Lease && w.Share == 0
}

// isFreeAfterJobs reports whether w could have the slot once the jobs that hold it have ended.
func (p *planner) isFreeAfterJobs(w Want, slot int) bool {
	if p.jobless.blocks(w.claim(nil), slot) {
		return false
	}
	s := &p.now.Slots[slot]
	switch {
	case p.now.Fit(w, slot) == Fits:
		return true
	case s.Unusable || max(w.Share, w.MinFree) > s.Memory:
		return false
	case !p.now.HasJob(slot) || len(s.Use.Unlocked) == 0:
		return p.now.HasJob(slot) || slices.Contains(w.Expects, slot)
	}
	// What runs beside the jobs with no lock will stay.
	room := p.jobless.roomIn(s.Use.FreeAfterJobs, w.claim(nil), slot)
	return !p.jobless.inTheWay(w, slot) && w.Share <= room && w.MinFree <= s.Use.FreeAfterJobs
}

// keptFor returns the earlier waiter that w must leave the slot to, or "".
func (p *planner) keptFor(w Want, slot int, ownLease bool) string {
	if p.planned.blocks(w.claim(nil), slot) || !p.planned.HasRoom(w.claim(nil), slot) {
		// Nothing real is in the way, so the last waiter planned for the slot is what filled it.
		for _, c := range slices.Backward(p.planned.Claims) {
			if p.now.Overlaps(c, slot) {
				return c.ID
			}
		}
	}
	for _, g := range p.gathering {
		// On a user's own lease, only that user's earlier jobs come first, and never before a renewal.
		if p.now.related(slot, g.slot) && (!ownLease || g.uid == w.UID && !w.Lease) {
			return g.id
		}
	}
	return ""
}

// firstFullGroup returns the slots of the first group with enough of them. Named devices may mix.
func (p *planner) firstFullGroup(slots []int, w Want) []int {
	if w.Named && len(slots) >= w.Count {
		return slots
	}
	for _, first := range slots {
		group := p.now.Slots[first].Group
		members := slices.DeleteFunc(slices.Clone(slots), func(s int) bool { return p.now.Slots[s].Group != group })
		if len(members) >= w.Count {
			return members
		}
	}
	return nil
}
