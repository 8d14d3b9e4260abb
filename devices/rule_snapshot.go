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
		return Choice{}, invalid("the snapshot is not of a whole machine")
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
	v.describeSlots()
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

// restoreQueue fills in the claims and the waiters, and finds the user's uid among them.
func (v *machineState) restoreQueue() {
	var claims []Claim
	for _, d := range v.Devices {
		claims = append(claims, d.Locks...)
	}
	for _, c := range append(claims, v.Bookings...) {
		if _, seen := v.claims[c.ID]; !seen {
			v.addClaim(c, true)
		}
		if c.User == v.User {
			v.uid = c.UID
		}
	}
	slices.SortStableFunc(v.machine.Claims, func(a, b queue.Claim) int { return cmp.Compare(a.Since, b.Since) })
	for _, w := range v.Waiters {
		if v.wants = append(v.wants, v.wantOf(w)); w.User == v.User {
			v.uid = w.UID
		}
	}
}
