package devices

import (
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
)

func (a *attempt) claimLike() queue.Claim {
	return queue.Claim{UID: a.uid, Lease: a.want.Lease, Share: a.want.Share}
}

// obstacle says what keeps the slot from the request, if anything does.
func (a *attempt) obstacle(slot int) (Obstacle, bool) {
	d, r := a.Devices[slot], a.request
	o := Obstacle{ID: d.ID, State: d.State, Reason: a.bar(slot, len(r.Devices) > 0), Holders: a.holders(a.claimLike(), slot)}
	waiter, behind := a.records[a.turn.Behind[slot]]
	free, freeKnown := d.MemoryFreeBytes.Get()
	switch {
	case d.Excluded:
		o.State = StateExcluded
	case o.Reason != "":
	case len(o.Holders) > 0:
		o.State, o.Reason = StateLocked, a.describeClaims(o.Holders)
		if r.Share > 0 && a.machine.Shared(slot) {
			o.Reason = "no room for " + units.Size(r.Share) + ": " + o.Reason
		}
	case behind:
		o.Reason = fmt.Sprintf("kept for %s, who is ahead in the queue for %s", account.Name(waiter.UID), text.Count(waiter.Count, "device"))
	case d.unwell() && !a.want.Named:
		o.Reason = d.Reason
	case a.uses[slot].state != StateFree && !a.want.Named && !a.machine.Leased(a.uid, slot):
		o.Reason = a.uses[slot].reason
		if d.Mismatch == MismatchUnlocked {
			o.Reason += ", with no lock"
		}
	case max(r.MinFree, r.Share) > 0 && !freeKnown:
		o.Reason = "its memory cannot be read"
	case r.MinFree > free:
		o.Reason = "has only " + units.Size(free) + " free"
	}
	return o, o.Reason != ""
}

// refusal says, for each device that the request is about, what is in the way.
func (a *attempt) refusal() *BusyError {
	e := &BusyError{}
	for _, slot := range a.pool {
		if o, blocked := a.obstacle(slot); blocked {
			e.Obstacles = append(e.Obstacles, o)
		}
	}
	wanted, open := text.Count(a.want.Count, "device"), len(a.pool)-len(e.Obstacles)
	switch {
	case len(a.pool) == 0:
		e.Summary = "this machine has no GPU; devtop doctor says why"
	case a.want.Named && len(a.pool) == 1:
		e.Summary = "cannot have " + a.Devices[a.pool[0]].ID
	case a.want.Named:
		e.Summary = "cannot have all " + wanted
	case a.want.Count > len(a.pool):
		e.Summary, e.Obstacles = fmt.Sprintf("need %s, but this machine has only %d", wanted, len(a.pool)), nil
	case open >= a.want.Count:
		e.Summary = "need " + wanted + ", but the free ones are of different types or are MIG instances"
	case open == 0:
		e.Summary = "need " + wanted + ", but none is free"
	default:
		e.Summary = fmt.Sprintf("need %s, but only %d free", wanted, open)
	}
	return e
}

// hopeless reports whether no amount of waiting for other jobs would serve the request.
func (a *attempt) hopeless() bool {
	sizes := map[string]int{}
	for _, slot := range a.pool {
		group := a.machine.Slots[slot].Group
		if a.want.Named {
			group = ""
		}
		if a.bar(slot, len(a.request.Devices) > 0) == "" {
			if sizes[group]++; sizes[group] >= a.want.Count {
				return false
			}
		}
	}
	return true
}

// blockers returns the claims in the way of any device that the request would take.
func (a *attempt) blockers() []queue.Claim {
	var blockers []queue.Claim
	for _, slot := range a.want.Slots {
		for _, c := range a.machine.Conflicts(a.claimLike(), slot) {
			if !slices.ContainsFunc(blockers, func(known queue.Claim) bool { return known.ID == c.ID }) {
				blockers = append(blockers, c)
			}
		}
	}
	return blockers
}
