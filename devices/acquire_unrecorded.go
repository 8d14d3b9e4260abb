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
// inside a job that already holds devices, and those that make no sense. For any other it returns nil, nil.
func (s *System) withoutRecord(v *machineState, r Request, named []int) (*Lock, error) {
	if err := v.checkNamed(r, named); err != nil {
		return nil, err
	}
	if parent, nested := v.records[s.env[claimVariable]]; nested && r.forOneJob() && parent.Kind == lockfile.Hold && parent.UID == s.uid {
		if owned := v.slotsCalled(v.claims[parent.ID].Devices); isSubset(named, owned) {
			return s.borrow(v, r, parent, named, owned)
		}
	}
	warnings, onCPU, err := v.chooseCPU(r, named)
	if err != nil || !onCPU {
		return nil, err
	}
	lock := &Lock{Choice: s.choice(v, []int{cpuSlot}), system: s}
	lock.Warnings = warnings
	return lock, nil
}

func (r Request) forOneJob() bool { return r.Lease == 0 && !r.adopts }

// checkNamed refuses named devices that cannot go together.
func (v *machineState) checkNamed(r Request, named []int) error {
	ofOtherType := func(slot int) bool { return v.Devices[slot].Device().Type() != v.Devices[named[0]].Device().Type() }
	isInstance := func(slot int) bool { return v.Devices[slot].Parent != "" }
	switch {
	case slices.Contains(named, cpuSlot) && !r.AllowCPU:
		return ErrNotLockable
	case r.forOneJob() && slices.ContainsFunc(named, ofOtherType):
		return invalid("the devices of one job must be of one type")
	case r.forOneJob() && cmp.Or(r.Count, len(named)) > 1 && slices.ContainsFunc(named, isInstance):
		return invalid("a job can have only one MIG instance, and nothing beside it")
	}
	return nil
}

// chooseCPU reports whether the request gets the CPU. A broken driver never sends it there.
func (v *machineState) chooseCPU(r Request, named []int) (warnings []string, onCPU bool, err error) {
	onCPU = r.AllowCPU && v.meansCPU(r, named)
	forLackOfGPUs := onCPU && len(named) == 0 && !v.Devices[cpuSlot].Default
	if err := v.withoutGPUInSlurmJob(); err != nil && (forLackOfGPUs || !onCPU) {
		return nil, false, err
	}
	switch failure := v.failure(); {
	case failure != nil && (forLackOfGPUs || !onCPU && len(named) == 0 && len(v.Devices) == 1):
		return nil, false, unknownGPUs(failure)
	case !onCPU:
		return nil, false, nil
	case r.Count > 1:
		warnings = []string{fmt.Sprintf("the CPU is one device, so the job gets one and not %d", r.Count)}
	case forLackOfGPUs:
		warnings = []string{"using the CPU, as this machine has no GPU (devtop doctor says why)"}
	}
	return warnings, true, cmp.Or(v.selectionErr, v.byName(cpuSlot).refusal())
}

func unknownGPUs(failure error) error {
	return fmt.Errorf("cannot tell which GPUs there are: %w", failure)
}

func (v *machineState) meansCPU(r Request, named []int) bool {
	if len(named) > 0 || r.Count > 1 || r.Model != "" {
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

// borrow hands out devices of the claim that this process was started under. Waiting for more
// would be waiting for itself.
func (s *System) borrow(v *machineState, r Request, parent lockfile.Entry, named, owned []int) (*Lock, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(named) > 0 {
		owned = named
	}
	var open []int
	refusal := &BusyError{}
	for _, slot := range owned {
		d := v.Devices[slot]
		c := v.byName(slot)
		c.request.Model = r.Model
		switch obstacle, blocked := c.obstacle(); {
		case blocked:
			refusal.Obstacles = append(refusal.Obstacles, obstacle)
		case s.holdsLocked(d.Key):
			refusal.Obstacles = append(refusal.Obstacles, Obstacle{ID: d.ID, State: StateLocked, Reason: "already claimed by this process", Holders: d.Locks})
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
