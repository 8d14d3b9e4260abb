package devices

import (
	"cmp"
	"context"
	"errors"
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

// attempt is one request against one state.
type attempt struct {
	*machineState
	request Request
	// pool holds the slots that the request is about, and want those of them that it could ever have.
	pool []int
	want queue.Want
	turn queue.Turn
	allowance
	// automatic says that the pool is the whole machine.
	automatic bool
	// adopting says that the job already runs on its devices, so that the queue has no say.
	adopting bool
}

// readFor reads the machine for a request, and returns the slots that it names.
func (s *System) readFor(ctx context.Context, r Request) (*machineState, []int, error) {
	if len(r.Devices) > 0 {
		return s.readForNamed(ctx, r.Devices)
	}
	q := query{choosing: true}
	if saved, _ := s.mine.Load(); saved.Default != nil { // the state reports a damaged file
		q.apis = []Type{Info{ID: saved.Default.ID}.Device().Type()}
	}
	v, err := s.read(ctx, q)
	return v, nil, err
}

// readForNamed also reads the other devices that bear on the choice, if they answer soon.
func (s *System) readForNamed(ctx context.Context, names []string) (*machineState, []int, error) {
	// An NVIDIA GPU's neighbours decide whether its number can be given to a job.
	q := query{choosing: true, also: func(i Info) bool { return i.Device().IsCUDA() }}
	v, named, err := s.readSlotsWith(ctx, q, names)
	awaitedAndUnread := func(d Status) bool { return d.Waiting > 0 && d.Health == HealthStale && !q.also(d.Info) }
	if err != nil || !slices.ContainsFunc(v.Devices, awaitedAndUnread) {
		return v, named, err
	}
	// A waiter who is ahead may be served elsewhere.
	q.also = func(i Info) bool { return i.ID != cpuID }
	return s.readSlotsWith(ctx, q, names)
}

// plan works out what the request may have now. Its place in the queue is the given id and ticket.
func (v *machineState) plan(r Request, named []int, id string, ticket int64) (*attempt, error) {
	if err := cmp.Or(errors.Join(v.selectionErr, v.locksErr, v.limitsErr), v.checkLength(r), v.checkBooking(r)); err != nil {
		return nil, err
	}
	if r.Share == 0 && !r.Whole && r.forOneJob() && cmp.Or(r.Count, len(named), 1) == 1 {
		r.Share, r.usual = r.UsualShare, true
	}
	if r.Supervised && r.forOneJob() {
		r.TimeLimit = cmp.Or(r.TimeLimit, v.Limits.rules().MaxTime)
	}
	a := &attempt{machineState: v, request: r, pool: named}
	if r.adopts {
		running := v.slotsRunning(r.PID)
		if len(named) == 0 {
			a.pool = running
		}
		a.adopting = len(a.pool) > 0 && isSubset(a.pool, running)
	}
	a.want = queue.Want{
		ID: id, UID: v.uid, Ticket: ticket, Count: cmp.Or(r.Count, len(a.pool), 1),
		Lease: r.Lease > 0, Share: r.Share, MinFree: r.MinFree, OnlyFree: r.OnlyFree, Running: a.adopting, Priority: v.Limits.Priority,
	}
	a.want.Named = a.want.Count == len(a.pool)
	if a.automatic = len(a.pool) == 0; a.automatic {
		for slot, d := range v.Devices {
			if d.ID != cpuID && (d.Default || !d.Software) {
				a.pool = append(a.pool, slot)
			}
		}
	} else if a.want.Count > len(a.pool) {
		return nil, invalid("cannot take %d of the %s named", a.want.Count, text.Count(len(a.pool), "device"))
	}
	a.countAllowance()
	if a.findTurn(); !a.keepWithinLimit() {
		a.findTurn() // now known to be at the limit
		a.keepWithinLimit()
	}
	if err := a.brokenDriver(); err != nil {
		return nil, err
	}
	a.logPlan()
	return a, nil
}

// findTurn lists the slots that the request could wait for, and asks the queue which it may have.
func (a *attempt) findTurn() {
	a.want.Slots, a.turn = nil, queue.Turn{}
	for _, slot := range a.pool {
		if a.candidate(slot).judge().lasts <= untilFree {
			a.want.Slots = append(a.want.Slots, slot)
		}
	}
	if !a.want.Named {
		slices.SortStableFunc(a.want.Slots, func(x, y int) int { return cmp.Or(a.compareRisk(x, y), a.comparePreference(x, y)) })
	}
	if a.request.books() {
		a.turn = a.machine.PlanBooking(a.want)
	} else {
		turns := a.turnsUpToOwn()
		a.turn = turns[len(turns)-1]
	}
}

// turnsUpToOwn returns the plan as far as the request's own turn, which is the last.
func (a *attempt) turnsUpToOwn() []queue.Turn {
	wants, id := []queue.Want{a.want}, a.want.ID
	if !a.adopting {
		wants = append(wants, slices.DeleteFunc(slices.Clone(a.wants), func(w queue.Want) bool { return w.ID == id })...)
	}
	turns := a.machine.Plan(wants)
	return turns[:1+slices.IndexFunc(turns, func(turn queue.Turn) bool { return turn.ID == id })]
}

func isSubset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(slot int) bool { return !slices.Contains(all, slot) })
}

// brokenDriver returns the failure of a driver if that is why the request can never be served.
func (a *attempt) brokenDriver() error {
	if !a.automatic || a.failure() == nil || !a.impossible() {
		return nil
	}
	for _, slot := range a.pool {
		if failure := a.failureBefore(a.Devices[slot].Device().Type()); failure != nil {
			return unknownGPUs(failure)
		}
	}
	return nil
}

// comparePreference puts the default first, then goes by type, speed and free memory. Shares gather
// on devices that already have some, which leaves the others whole. The plan puts leases before all.
func (a *attempt) comparePreference(x, y int) int {
	rank := func(slot int) []int {
		d := &a.Devices[slot]
		fullSpeed := d.Slowdown == ""
		// Idle cards differ by a few MiB, which should not reorder them.
		free := (d.MemoryFreeBytes.Or(0) + 128*units.MiB) / (256 * units.MiB)
		return []int{
			firstIf(fullSpeed && a.request.Share > 0 && a.machine.Shared(slot)),
			firstIf(fullSpeed && d.Default),
			firstIf(!d.integrated()), // it has much memory, but is the slower one
			len(typesBefore(d.Device().Type())),
			firstIf(fullSpeed),
			-int(free),
		}
	}
	return slices.Compare(rank(x), rank(y))
}

func firstIf(preferred bool) int {
	if preferred {
		return 0
	}
	return 1
}

// pick returns the slots to take, asking the drivers how they are connected if that matters.
func (s *System) pick(ctx context.Context, a *attempt) []int {
	slots := a.pick(func(open []int) func(a, b int) int { return s.distances(ctx, a.Devices, open) })
	a.logChoice(slots)
	return slots
}

// pick returns the slots to take from those that are open. With distances, they are the closest.
func (a *attempt) pick(distances func(slots []int) func(a, b int) int) []int {
	open, count := a.turn.Open, a.want.Count
	if a.want.Named {
		return a.want.Slots
	}
	lastResort := func(slot int) bool {
		_, risky := a.atRisk(slot)
		return risky || a.Devices[slot].Slowdown != ""
	}
	for len(open) > count && lastResort(open[len(open)-1]) {
		open = open[:len(open)-1]
	}
	if count > 1 && count < len(open) && distances != nil {
		fixed := 0
		for fixed < len(open) && (a.machine.Leased(a.uid, open[fixed]) || a.Devices[open[fixed]].Default) {
			fixed++
		}
		open = queue.Closest(open, fixed, count, distances(open))
	}
	return slices.Sorted(slices.Values(open[:count]))
}

// Choose returns what [System.Acquire] would take now, without locking or waiting.
func (s *System) Choose(ctx context.Context, r Request) (Choice, error) {
	r, err := r.checked()
	if err != nil {
		return Choice{}, err
	}
	v, named, err := s.readFor(ctx, r)
	if err != nil {
		return Choice{}, err
	}
	if lock, err := s.withoutRecord(v, r, named); err != nil {
		return Choice{}, err
	} else if lock != nil {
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
