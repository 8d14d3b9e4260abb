package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Choice is the devices picked for a job.
type Choice struct {
	Devices []Info
	// Variables confine a child process to the devices: the vendor's mask, DEVTOP_DEVICES and DEVTOP_DEVICE.
	Variables map[string]string
	// Warnings say what the user should know, such as that a named device is in use.
	Warnings []string
}

// attempt is one request against one survey.
type attempt struct {
	*survey
	request Request
	// pool holds the slots that the request is about, and want those of them that it could ever have.
	pool []int
	want queue.Want
	turn queue.Turn
	// adopting says that the job already runs on its devices, so that the queue has no say.
	adopting bool
	// ahead holds the earlier waiters that want one of the same devices, nearest last.
	ahead []string
	place int
}

// look surveys the machine for a request, and returns the slots that it names.
func (s *System) look(ctx context.Context, r Request) (*survey, []int, error) {
	if len(r.Devices) > 0 {
		return s.surveySlots(ctx, r.Devices)
	}
	var q query
	if saved, _ := s.mine.Load(); saved.Default != nil { // the survey reports a damaged file
		q.apis = []Type{Info{ID: saved.Default.ID}.Device().Type()}
	}
	v, err := s.survey(ctx, q)
	return v, nil, err
}

// plan works out what the request may have now. Its place in the queue is the given id and ticket.
func (v *survey) plan(r Request, named []int, id string, ticket int64) (*attempt, error) {
	if err := errors.Join(v.selectionErr, v.locksErr); err != nil {
		return nil, err
	}
	a := &attempt{survey: v, request: r, pool: named}
	if r.adopts {
		running := v.slotsRunning(r.PID)
		if len(named) == 0 {
			a.pool = running
		}
		a.adopting = len(a.pool) > 0 && isSubset(a.pool, running)
	}
	a.want = queue.Want{
		ID: id, UID: v.uid, Ticket: ticket, Count: cmp.Or(r.Count, len(a.pool), 1),
		Lease: r.Lease > 0, Share: r.Share, MinFree: r.MinFree,
	}
	a.want.Named = a.want.Count == len(a.pool)
	if len(a.pool) == 0 {
		for slot, d := range v.Devices {
			if d.ID != cpuID && (d.Default || !d.Software) {
				a.pool = append(a.pool, slot)
			}
		}
	} else if a.want.Count > len(a.pool) {
		return nil, classified{ErrInvalid, fmt.Sprintf("cannot take %d of the %s named", a.want.Count, text.Count(len(a.pool), "device"))}
	}
	for _, slot := range a.pool {
		if a.bar(slot, len(named) > 0) == "" && (a.want.Named || !v.Devices[slot].unwell()) {
			a.want.Slots = append(a.want.Slots, slot)
		}
	}
	if !a.want.Named {
		slices.SortStableFunc(a.want.Slots, a.comparePreference)
	}

	wants := []queue.Want{a.want}
	if !a.adopting {
		wants = append(wants, slices.DeleteFunc(slices.Clone(v.wants), func(w queue.Want) bool { return w.ID == id })...)
	}
	for _, turn := range v.machine.Plan(wants) {
		if a.place++; turn.ID == id {
			a.turn = turn
			break
		}
		if slices.ContainsFunc(turn.Slots, func(slot int) bool { return slices.Contains(a.want.Slots, slot) }) {
			a.ahead = append(a.ahead, turn.ID)
		}
	}
	return a, nil
}

func isSubset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(slot int) bool { return !slices.Contains(all, slot) })
}

// bar returns why waiting would never get the request this slot, or "".
func (a *attempt) bar(slot int, named bool) string {
	d, r := a.Devices[slot], a.request
	switch {
	case d.Excluded:
		return d.describeExclusion()
	case d.Health == HealthLost:
		return d.Reason
	case a.masks[slot] != "" && !a.adopting:
		return "hidden by " + a.masks[slot]
	case d.MemoryTotalBytes.known && max(r.Share, r.MinFree) > d.MemoryTotalBytes.value:
		return "has only " + units.Size(d.MemoryTotalBytes.value) + " in all"
	case a.want.Named:
		return ""
	case r.wholeOnly && d.Parent != "":
		return "a MIG instance cannot be a process's default"
	case a.split(slot):
		return "in MIG mode: use its instances"
	case !named && !d.Default && !a.machine.Leased(a.uid, slot) && !slices.Contains(automaticTypes, d.Device().Type()):
		return "used only when named or made the default"
	}
	return ""
}

// comparePreference puts the default first, then goes by type and free memory. Shares gather on
// devices that already have some, which leaves the others whole. The plan puts leases before all.
func (a *attempt) comparePreference(x, y int) int {
	rank := func(slot int) int {
		d := a.Devices[slot]
		switch {
		case a.request.Share > 0 && a.machine.Shared(slot):
			return -2
		case d.Default:
			return -1
		}
		byType := 2 * int(uint8(slices.Index(automaticTypes, d.Device().Type()))) // other types last
		if d.SharedMemory {
			return byType + 1 // an integrated GPU has much memory, but is the slower one
		}
		return byType
	}
	// Idle cards differ by a few MiB, which should not reorder them.
	free := func(slot int) uint64 {
		return (a.Devices[slot].MemoryFreeBytes.Or(0) + 128*units.MiB) / (256 * units.MiB)
	}
	return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(free(y), free(x)))
}

// pick returns the slots to take from those open to the attempt.
func (s *System) pick(ctx context.Context, a *attempt) []int {
	open, count := a.turn.Open, a.want.Count
	if a.want.Named {
		return a.want.Slots
	}
	if count > 1 && count < len(open) {
		fixed := 0
		for fixed < len(open) && (a.machine.Leased(a.uid, open[fixed]) || a.Devices[open[fixed]].Default) {
			fixed++
		}
		open = queue.Closest(open, fixed, count, s.distances(ctx, a.Devices, open))
	}
	return slices.Sorted(slices.Values(open[:count]))
}

// warnings says what is odd about taking the slots.
func (a *attempt) warnings(slots []int) []string {
	var warnings []string
	for _, slot := range slots {
		d := a.Devices[slot]
		ownUse := a.machine.Leased(a.uid, slot) && slices.Equal(computeUsers(d.Sample), []string{a.User})
		switch {
		case d.unwell():
			warnings = append(warnings, d.ID+" is "+d.Reason)
		case a.uses[slot].state == StateUnknown:
			warnings = append(warnings, d.ID+": "+a.uses[slot].reason)
		case a.uses[slot].state == StateInUse && !a.adopting && !ownUse && !a.machine.Shared(slot):
			warnings = append(warnings, d.ID+" is "+a.uses[slot].reason)
		}
	}
	skipped := slices.IndexFunc(a.Devices, func(d Status) bool { return d.Default && d.ID != cpuID })
	if len(a.request.Devices) == 0 && !a.adopting && skipped >= 0 && !slices.Contains(slots, skipped) && !a.machine.Leased(a.uid, slots[0]) {
		if obstacle, blocked := a.obstacle(skipped); blocked {
			warnings = append(warnings, fmt.Sprintf("using %s, as your default %s is not free: %s", a.Devices[slots[0]].ID, obstacle.ID, obstacle.Reason))
		}
	}
	return warnings
}

// Choose returns what [System.Acquire] would take now, without locking or waiting.
func (s *System) Choose(ctx context.Context, r Request) (Choice, error) {
	r, err := r.checked()
	if err != nil {
		return Choice{}, err
	}
	v, named, err := s.look(ctx, r)
	if err != nil {
		return Choice{}, err
	}
	if lock, settled, err := s.withoutRecord(v, r, named); settled {
		if err != nil {
			return Choice{}, err
		}
		return lock.Choice, lock.Release()
	}
	a, err := v.plan(r, named, "", time.Now().UnixNano())
	if err != nil {
		return Choice{}, err
	}
	if a.turn.Open == nil {
		return Choice{}, a.refusal()
	}
	slots := s.pick(ctx, a)
	c := s.choice(v, slots)
	c.Warnings = a.warnings(slots)
	return c, nil
}
