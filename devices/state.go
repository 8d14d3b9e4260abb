package devices

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/naming/mask"
)

const simulatedMark = "SIMULATED"

// The sources of a [Problem] that are not back ends.
const (
	locksSource     = "locks"
	selectionSource = "selection"
	limitsSource    = "limits"
)

// machineState holds a snapshot and the readings and locks it was built from.
// A slot is a device's position in Devices.
type machineState struct {
	Snapshot
	readings  readings
	uid       int
	slots     map[string]int // by key
	slotsByID map[string]int
	aliases   []Sample // other APIs' views of a device, under that device's key
	uses      []use

	site    limits.Limits // for all users
	machine queue.Calendar
	wants   []queue.Want
	front   lockfile.Front
	records map[string]lockfile.Entry // by id
	claims  map[string]Claim          // by id, also in a state rebuilt from a snapshot

	locksErr, selectionErr, limitsErr error
	slurm                             *slurm.Local // nil without Slurm
	maskWarning                       string
	log                               *choiceLog
}

// read gathers the devices, the saved selection and the locks.
func (s *System) read(ctx context.Context, q query) (*machineState, error) {
	r, err := s.pool.gather(ctx, q)
	if err != nil {
		return nil, err
	}
	r.live = q.Live
	slices.SortStableFunc(r.primary, compareSamples)
	slices.SortStableFunc(r.secondary, compareSamples)
	table := &s.onceProcesses
	if q.repeated {
		table = &s.processes
	}
	identifyProcesses(table, r.primary, q.View)
	s.classifyUse(r.primary)
	if !q.Secondary && len(q.apis) == 0 {
		r.secondary = slices.DeleteFunc(r.secondary, func(sample Sample) bool { return sample.Software })
	}
	return s.buildState(r), nil
}

// withClaimedAPIs reads again if there is a claim on a device that only OpenCL or Vulkan shows.
func (s *System) withClaimedAPIs(ctx context.Context, v *machineState, q query) (*machineState, error) {
	for _, e := range v.records {
		for i, key := range e.Devices {
			if api := (Info{ID: e.Name(i)}).Device().Type(); (api == OpenCL || api == Vulkan) && v.slotOf(key, e.Name(i)) < 0 {
				q.apis = append(q.apis, api)
			}
		}
	}
	if len(q.apis) == 0 {
		return v, nil
	}
	return s.read(ctx, q)
}

func compareSamples(a, b Sample) int {
	x, y := a.Device(), b.Device()
	return cmp.Or(cmp.Compare(x.kind, y.kind), cmp.Compare(x.ordinal, y.ordinal))
}

// buildState reads the saved selection and the locks afresh, and applies them to r.
func (s *System) buildState(r readings) *machineState {
	v := &machineState{readings: r, uid: s.uid, log: s.log, slots: make(map[string]int, len(r.primary))}
	v.Snapshot = Snapshot{
		Version: SnapshotVersion, Host: s.host, Time: time.Now().UTC().Truncate(time.Millisecond), User: account.Name(s.uid),
		Devices: make([]Status, 0, len(r.primary)), Waiters: []Waiter{}, Problems: slices.Clip(r.problems),
	}
	if s.simulated {
		v.Simulated = simulatedMark
	}
	for _, sample := range r.primary {
		v.add(sample)
	}
	for _, sample := range r.secondary {
		if twin := v.twinOf(sample); twin >= 0 {
			sample.Key = v.Devices[twin].Key
			v.aliases = append(v.aliases, sample)
		} else {
			v.add(sample)
		}
	}
	for _, d := range v.Devices {
		v.uses = append(v.uses, useOf(d.Sample, s.inUseThreshold))
	}
	masked := v.maskDevices()
	v.maskWarning = mask.Ambiguity(s.env, masked)
	for slot, variable := range mask.Hidden(s.env, masked) {
		v.Devices[slot].HiddenBy = variable
	}
	s.applySlurm(v)
	v.selectionErr = v.noteProblem(selectionSource, s.applySelection(v))
	v.limitsErr = v.noteProblem(limitsSource, s.applyLimits(v))
	v.describeSlots()
	v.locksErr = v.noteProblem(locksSource, s.applyLocks(v))
	// Later states with the same readings must remember whose a process was when its share has ended.
	if !r.attributed && slices.ContainsFunc(v.machine.Claims, func(c queue.Claim) bool { return c.Share > 0 && !c.Lease }) {
		s.descents.attribute(v, s.simulated)
	}
	v.readings.attributed = true
	v.measureShares(s.inUseThreshold)
	v.flagShares()
	for slot := range v.Devices {
		v.setState(slot)
	}
	s.setMismatches(v)
	return v
}

// noteProblem lists err, if there is one, and returns it.
func (v *machineState) noteProblem(source string, err error) error {
	if err != nil {
		v.Problems = append(v.Problems, Problem{Source: source, Message: err.Error()})
	}
	return err
}

func (v *machineState) add(sample Sample) {
	if _, taken := v.slots[sample.Key]; taken {
		sample.Key = sample.ID // two devices must never share a lock by accident
	}
	v.slots[sample.Key] = len(v.Devices)
	v.Devices = append(v.Devices, Status{Sample: sample})
}

// twinOf returns the slot of the physical device that a secondary API is showing, or -1.
func (v *machineState) twinOf(sample Sample) int {
	if slot, found := v.slots[sample.Key]; found {
		return slot
	}
	if sample.Software {
		return -1
	}
	return slices.IndexFunc(v.Devices, func(d Status) bool {
		if sample.Key == d.ID { // a Jetson's GPU, which has no PCI address
			return true
		}
		if sample.PCIAddress != "" {
			return d.PCIAddress == sample.PCIAddress
		}
		return d.Backend != sample.Backend && d.ID != cpuID && d.PCIAddress == "" && d.Name == sample.Name
	})
}

// slotOf finds the device that was stored under key while it was called id, or returns -1.
// A device that is lost, hung or asleep may not have told its UUID, then or now.
func (v *machineState) slotOf(key, id string) int {
	if slot, found := v.slots[key]; found {
		return slot
	}
	gpu, _, _ := strings.Cut(id, "/")
	return slices.IndexFunc(v.Devices, func(d Status) bool {
		silent := d.Health == HealthStale || d.Health == HealthLost || d.Health == HealthAsleep
		unidentified := d.Key == d.ID || silent && (d.Key == d.PCIAddress || gpu != id)
		return key == d.ID || key != "" && key == d.PCIAddress || unidentified && d.ID == gpu
	})
}

func (v *machineState) slotOfEntry(e selection.Entry) int { return v.slotOf(e.Key, e.ID) }

func (s *System) applySelection(v *machineState) error {
	mine, mineErr := s.mine.Load()
	everyones, everyonesErr := s.everyones.Load()
	if mine.Default != nil {
		if slot := v.slotOfEntry(*mine.Default); slot >= 0 {
			v.Devices[slot].Default = true
		}
	}
	exclude := func(slot int, e selection.Entry, forAll bool) {
		for i := range v.Devices {
			if d := &v.Devices[i]; slot >= 0 && (i == slot || d.Parent == v.Devices[slot].Key) {
				d.Excluded, d.ExcludedForAll = true, forAll
				d.ExclusionNote = e.Note
				d.ExcludedBy, d.ExcludedAt = e.By, e.At
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for slot, d := range v.Devices {
		if slices.ContainsFunc(s.excluded, d.Device().within) {
			exclude(slot, selection.Entry{Note: "by this program"}, false)
		}
	}
	for _, e := range mine.Excluded {
		exclude(v.slotOfEntry(e), e, false)
	}
	for _, e := range everyones.Excluded {
		exclude(v.slotOfEntry(e), e, true)
	}
	return errors.Join(mineErr, everyonesErr)
}

// within reports whether pattern names d. Without an index it names every device of its type.
func (d Device) within(pattern Device) bool {
	return d.kind == pattern.kind && (!pattern.HasIndex() || max(d.Index(), 0) == pattern.Index())
}
