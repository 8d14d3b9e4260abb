package devices

import (
	"fmt"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

func (a *attempt) claimLike() queue.Claim {
	return queue.Claim{UID: a.uid, Lease: a.want.Lease, Share: a.want.Share}
}

// candidate returns the slot as the attempt sees it.
func (a *attempt) candidate(slot int) *candidate {
	return &candidate{
		machineState: a.machineState, slot: slot, device: &a.Devices[slot], request: a.request, want: a.want,
		automatic: a.automatic, ignoresMask: a.adopting, keptFor: a.turn.Behind[slot], allowance: a.allowance,
	}
}

// obstacle says what keeps the slot from the request, if anything does.
func (a *attempt) obstacle(slot int) (Obstacle, bool) {
	c := a.candidate(slot)
	c.inTheWay = a.holders(a.claimLike(), slot)
	return c.obstacle()
}

// shareHint says how large a share would be granted on a device that cannot be had whole, or returns "".
func (a *attempt) shareHint(slot int) string {
	want, claim := a.want, a.claimLike()
	room := a.machine.Room(claim, slot) / units.GiB
	want.Share, claim.Share = room*units.GiB, room*units.GiB
	if a.want.Share > 0 || room == 0 || a.request.books() || a.turn.Behind[slot] != "" || a.candidate(slot).judge().lasts > untilFree ||
		a.machine.Fit(want, slot) != queue.Fits || len(a.machine.Conflicts(claim, slot)) > 0 {
		return ""
	}
	return fmt.Sprintf("; up to --share %dG would fit", room)
}

// refusal says, for each device that the request is about, what is in the way.
func (a *attempt) refusal() *BusyError {
	e := &BusyError{Impossible: a.impossible()}
	for _, slot := range a.pool {
		if o, blocked := a.obstacle(slot); blocked {
			o.Reason += a.shareHint(slot)
			e.Obstacles = append(e.Obstacles, o)
		}
	}
	wanted, open := text.Count(a.want.Count, "device"), len(a.pool)-len(e.Obstacles)
	switch {
	case len(a.pool) == 0:
		e.Summary = "this machine has no GPU; devtop doctor says why"
	case a.tooMany, a.atLimit && !e.Impossible:
		e.Summary, e.Obstacles = a.describeLimit(a.want.Count, a.allowance), nil
	case a.request.books() && !e.Impossible:
		e.Summary = a.bookingSummary()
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
	if a.request.books() && !e.Impossible {
		e.Summary += "; " + a.nextFree()
	}
	return e
}

// impossible reports whether no amount of waiting for other jobs would serve the request.
func (a *attempt) impossible() bool {
	sizes := map[string]int{}
	for _, slot := range a.pool {
		group := a.machine.Slots[slot].Group
		if a.want.Named {
			group = ""
		}
		if a.candidate(slot).eligible() {
			if sizes[group]++; sizes[group] >= a.want.Count {
				return false
			}
		}
	}
	return true
}
