package devices

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/naming"
)

// Choose returns what [System.Choose] would have answered to the snapshot's user at that moment.
// The snapshot may come from another host or a recording. It carries no
// environment and no topology, so the choice has no Variables, and several devices need not be the
// closest ones. If r.Wait is set and waiting can help, the [*BusyError] has a Place.
func (s Snapshot) Choose(r Request) (Choice, error) {
	r, err := r.checked()
	if err != nil {
		return Choice{}, err
	}
	r.adopts = false // its processes are not this machine's
	if len(s.Devices) == 0 || s.Devices[cpuSlot].ID != cpuID {
		return Choice{}, classified{ErrInvalid, "the snapshot is not of a whole machine"}
	}
	v := stateOf(s)
	var named []int
	if len(r.Devices) > 0 {
		if named, err = v.slotsNamed(r.Devices); err != nil {
			return Choice{}, err
		}
	}
	if err := v.checkNamed(r, named); err != nil {
		return Choice{}, err
	}
	if warnings, onCPU, err := v.chooseCPU(r, named); err != nil {
		return Choice{}, err
	} else if onCPU {
		return Choice{Devices: []Info{v.Devices[cpuSlot].Info}, Warnings: warnings}, nil
	}
	a, err := v.plan(r, named, "", math.MaxInt64)
	if err != nil {
		return Choice{}, err
	}
	if a.turn.Open == nil {
		refusal := a.refusal()
		if r.Wait && !a.impossible() {
			refusal.Place = a.place()
		}
		return Choice{}, refusal
	}
	slots := a.pick(nil)
	c := Choice{Warnings: a.warnings(slots)}
	for _, slot := range slots {
		c.Devices = append(c.Devices, v.Devices[slot].Info)
	}
	return c, nil
}

// Find returns the snapshot's devices with these names, which are as for [System.Find].
func (s Snapshot) Find(names ...string) ([]Status, error) {
	slots, err := stateOf(s).slotsNamed(names)
	var found []Status
	for _, slot := range slots {
		found = append(found, s.Devices[slot])
	}
	return found, err
}

func (v *machineState) slotsNamed(names []string) ([]int, error) {
	items, err := naming.ParseList(names, typeNames)
	if err != nil {
		return nil, classified{ErrMalformedName, err.Error()}
	}
	return v.resolveAll(items)
}

// stateOf rebuilds from a snapshot what the rules and the queue read.
func stateOf(s Snapshot) *machineState {
	v := &machineState{Snapshot: s, uid: -1, slots: map[string]int{}}
	v.Devices = slices.Clone(s.Devices)
	for slot := range v.Devices {
		d := &v.Devices[slot]
		if d.State == StateMasked { // early recordings say so only here
			d.HiddenBy = cmp.Or(d.HiddenBy, strings.TrimPrefix(d.Reason, hiddenBy), "a mask")
		}
		v.slots[d.Key], v.uses = slot, append(v.uses, d.recordedUse())
	}
	for slot := range v.Devices {
		v.machine.Slots = append(v.machine.Slots, v.describeSlot(slot))
	}
	for _, p := range s.Problems {
		switch err := errors.New(p.Message); {
		case p.Source == locksSource:
			v.locksErr = err
		case p.Source == selectionSource:
			v.selectionErr = err
		case p.Source == limitsSource:
			v.limitsErr = err
		case p.Absent:
			v.readings.failures = append(v.readings.failures, &BackendError{p.Source, classified{ErrAbsent, p.Message}})
		default:
			v.readings.failures = append(v.readings.failures, &BackendError{p.Source, err})
		}
	}
	v.restoreQueue()
	v.measureShares(defaultInUseThreshold)
	return v
}

// recordedUse prefers what the snapshot's host concluded, since its threshold may differ.
func (d *Status) recordedUse() use {
	own := useOf(d.Sample, defaultInUseThreshold)
	switch {
	case d.Free:
		return use{state: StateFree}
	case d.State == StateInUse, d.State == StateUnknown:
		return use{d.State, d.Reason}
	case d.State == StateYours && own.state == StateFree:
		return use{StateInUse, string(StateInUse)}
	}
	return own
}

// restoreQueue fills in the claims and the waiters.
func (v *machineState) restoreQueue() {
	v.given = map[string]Claim{}
	remember := func(c Claim) {
		if v.given[c.ID] = c; c.User == v.User {
			v.uid = c.UID
		}
	}
	for _, d := range v.Devices {
		for _, c := range d.Locks {
			if _, seen := v.given[c.ID]; !seen {
				remember(c)
				v.machine.Claims = append(v.machine.Claims, v.restoreClaim(c))
			}
		}
	}
	for _, b := range v.Bookings {
		remember(b)
		v.bookings = append(v.bookings, v.restoreClaim(b))
	}
	slices.SortStableFunc(v.machine.Claims, func(a, b queue.Claim) int { return cmp.Compare(a.Since, b.Since) })
	for _, w := range v.Waiters {
		remember(w.Claim)
		v.wants = append(v.wants, queue.Want{
			ID: w.ID, UID: w.UID, Ticket: w.Since.UnixNano(), Slots: v.slotsCalled(w.Devices), Expects: v.slotsCalled(w.Expects),
			Count: max(w.Count, 1), Named: w.Named, Lease: w.Kind == ClaimLease, Share: w.ShareBytes, MinFree: w.MinFreeBytes,
			OnlyFree: w.OnlyFree, Priority: w.Priority,
		})
	}
}

func (v *machineState) restoreClaim(c Claim) queue.Claim {
	restored := queue.Claim{
		ID: c.ID, UID: c.UID, Lease: c.Kind != ClaimHold, Granted: true,
		Slots: v.slotsCalled(c.Devices), Share: c.ShareBytes, Since: c.Since.UnixNano(),
	}
	if ends := c.Expires.Or(c.Ends); !ends.IsZero() {
		restored.Ends = ends.UnixNano()
	}
	return restored
}

func (v *machineState) slotsCalled(ids []string) (slots []int) {
	for _, id := range ids {
		if slot := slices.IndexFunc(v.Devices, func(d Status) bool { return d.ID == id }); slot >= 0 {
			slots = append(slots, slot)
		}
	}
	return slots
}
