package devices

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
)

const cpuSlot = 0

// withoutRecord settles the requests that need no new lock record: those for the CPU, those
// inside a job that already holds devices, and those that make no sense.
func (s *System) withoutRecord(v *survey, r Request, named []int) (lock *Lock, settled bool, err error) {
	ofOtherType := func(slot int) bool { return v.Devices[slot].Device().Type() != v.Devices[named[0]].Device().Type() }
	isInstance := func(slot int) bool { return v.Devices[slot].Parent != "" }
	forOneJob := r.Lease == 0 && !r.adopts
	switch {
	case slices.Contains(named, cpuSlot) && !r.AllowCPU:
		return nil, true, ErrNotLockable
	case forOneJob && slices.ContainsFunc(named, ofOtherType):
		return nil, true, classified{ErrInvalid, "the devices of one job must be of one type"}
	case forOneJob && cmp.Or(r.Count, len(named)) > 1 && slices.ContainsFunc(named, isInstance):
		return nil, true, classified{ErrInvalid, "a process can use only one MIG instance, and nothing beside it"}
	}
	if parent, nested := v.records[s.env[claimVariable]]; nested && forOneJob && parent.Kind == lockfile.Hold && parent.UID == s.uid {
		if owned := v.slotsOf(parent.Record); isSubset(named, owned) {
			lock, err := s.borrow(v, r, parent, named, owned)
			return lock, true, err
		}
	}
	if len(named) == 0 && len(v.Devices) == 1 && v.failure() != nil {
		return nil, true, fmt.Errorf("cannot tell which GPUs there are: %w", v.failure())
	}
	if !r.AllowCPU || !v.meansCPU(r, named) {
		return nil, false, nil
	}
	lock, err = s.takeCPU(v)
	if err == nil && len(named) == 0 && !v.Devices[cpuSlot].Default {
		lock.Warnings = []string{"using the CPU, as this machine has no GPU (devtop doctor says why)"}
	}
	return lock, true, err
}

func (v *survey) meansCPU(r Request, named []int) bool {
	if len(named) > 0 || r.Count > 1 {
		return slices.Equal(named, []int{cpuSlot})
	}
	if v.Devices[cpuSlot].Default {
		return !slices.ContainsFunc(v.Devices, func(d Status) bool { return d.State == StateYours })
	}
	return !slices.ContainsFunc(v.Devices, func(d Status) bool {
		t := d.Device().Type()
		return d.Default || d.State == StateYours || t == MPS || slices.Contains(automaticTypes, t)
	})
}

func (s *System) takeCPU(v *survey) (*Lock, error) {
	if v.selectionErr != nil {
		return nil, v.selectionErr
	}
	if cpu := v.Devices[cpuSlot]; cpu.Excluded {
		return nil, refuse(cpu)
	}
	return &Lock{Choice: s.choice(v, []int{cpuSlot}), system: s}, nil
}

// refuse returns the error for one device whose state rules it out.
func refuse(d Status) *BusyError {
	o := Obstacle{ID: d.ID, State: d.State, Reason: d.Reason}
	if d.Excluded {
		o.State, o.Reason = StateExcluded, d.describeExclusion()
	}
	return &BusyError{Summary: "cannot have " + d.ID, Obstacles: []Obstacle{o}}
}

// borrow hands out devices of the claim that this process was started under. Waiting for more
// would be waiting for itself.
func (s *System) borrow(v *survey, r Request, parent lockfile.Entry, named, owned []int) (*Lock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(named) > 0 {
		owned = named
	}
	var open []int
	refusal := &BusyError{}
	for _, slot := range owned {
		switch d := v.Devices[slot]; {
		case d.Excluded || d.Health == HealthLost:
			refusal.Obstacles = append(refusal.Obstacles, refuse(d).Obstacles...)
		case v.masks[slot] != "":
			refusal.Obstacles = append(refusal.Obstacles, Obstacle{ID: d.ID, State: StateMasked, Reason: "hidden by " + v.masks[slot]})
		case s.holdsLocked(d.Key):
			refusal.Obstacles = append(refusal.Obstacles, Obstacle{d.ID, StateLocked, "already claimed by this process", d.Locks})
		default:
			open = append(open, slot)
		}
	}
	count := cmp.Or(r.Count, len(named), len(open), 1)
	if count > len(open) {
		refusal.Summary = fmt.Sprintf("need %s, but the enclosing devtop run leaves only %d", text.Count(count, "device"), len(open))
		return nil, errors.Join(v.selectionErr, refusal)
	}
	lock := &Lock{Choice: s.choice(v, open[:count]), Claim: v.claim(parent), system: s}
	lock.Variables[claimVariable] = parent.ID
	s.held[lock] = struct{}{}
	return lock, nil
}

// holdsLocked reports whether one of the System's own locks covers the key. The caller holds s.mu.
func (s *System) holdsLocked(key string) bool {
	for lock := range s.held {
		if slices.ContainsFunc(lock.Devices, func(d Info) bool { return d.Key == key }) {
			return true
		}
	}
	return false
}
