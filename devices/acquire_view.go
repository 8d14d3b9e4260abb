package devices

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/queue"
)

// Reading the locks is cheap, and reading the devices needs the driver. So a waiter plans with old
// readings, and reads the devices only before it takes one, or when no lock explains why it cannot.
const (
	// While a reading is in the way. The first looks come quickly, as a job's memory is often
	// freed just after its lock.
	firstReadInterval, longestReadInterval = 25 * time.Millisecond, 2 * time.Second
	// After a job has ended and nobody has taken its device, though it seems to be another's turn.
	untakenTimeout = 500 * time.Millisecond
	// While a device is unlocked but kept for another, who may since have lost the right to it.
	keptReadInterval = 10 * time.Second

	// File times are coarse, so one this recent may yet stand for a second change.
	fileTimeStep = 20 * time.Millisecond
)

// view is what an acquirer knows of the machine.
type view struct {
	state   *machineState
	named   []int
	readErr error

	fresh        bool // the state's readings were taken for this try
	readAt       time.Time
	readInterval time.Duration
	driverOpen   bool
	// jobEnded has the slots that have been under a job since the devices were read, and when each
	// was first seen without one. That is zero while the job runs.
	jobEnded map[int]time.Time
	// changed is the lock directory's time of change, taken before the state was read.
	changed   time.Time
	selection selectionStamp // taken at the same time
}

// readDevices reads the whole machine. If it cannot, the old state stays.
func (t *acquirer) readDevices(ctx context.Context) {
	t.noteChangeTime()
	stopTouching := t.touchMeanwhile()
	v, named, err := t.system.readFor(ctx, t.request)
	stopTouching()
	t.fresh, t.driverOpen = true, true
	t.readAt, t.readErr = time.Now(), err
	longest := longestReadInterval
	if !t.inLine() { // all of a sweep then read for themselves
		longest = keptReadInterval
	}
	t.readInterval = min(max(2*t.readInterval, firstReadInterval), longest)
	if err == nil {
		t.state, t.named = v, named
		t.jobEnded = map[int]time.Time{}
		t.noteJobs()
	}
}

// readLocks reads the locks and the selection, with the old readings. Those say nothing about
// a device once its job has ended, so it counts as idle, unless something works there with no lock.
func (t *acquirer) readLocks() {
	t.noteChangeTime()
	t.state, t.fresh = t.system.buildState(t.state.readings), false
	t.noteJobs()
	for slot := range t.jobEnded {
		described := &t.state.machine.Slots[slot]
		if t.state.forgetEndedShares(slot); len(described.Use.Unlocked) > 0 { // that work stays
			continue
		}
		described.Use = queue.Use{Free: described.Use.FreeAfterJobs, FreeAfterJobs: described.Use.FreeAfterJobs}
		described.InUse, described.FreeMemory = t.state.Devices[slot].unwell(), described.Memory
		t.state.uses[slot] = use{state: StateFree}
	}
}

// selectionStamp changes when the user's saved selection does, or everyone's, or the limits.
type selectionStamp [3]struct{ modified, size int64 }

func (s *System) selectionStamp() (stamp selectionStamp) {
	for i, path := range []string{s.mine.Path, s.everyones.Path, limits.Path(s.everyones.Dir())} {
		if info, err := os.Stat(path); err == nil {
			stamp[i].modified, stamp[i].size = info.ModTime().UnixNano(), info.Size()
		}
	}
	return stamp
}

func (t *acquirer) noteChangeTime() {
	t.selection = t.system.selectionStamp()
	if t.changed = t.system.locks.Changed(); time.Since(t.changed).Abs() < fileTimeStep {
		t.changed = t.changed.Add(-time.Nanosecond)
	}
}

func (t *acquirer) noteJobs() {
	for slot := range t.state.Devices {
		if ended, had := t.jobEnded[slot]; t.state.machine.HasJob(slot) {
			t.jobEnded[slot] = time.Time{}
		} else if had && ended.IsZero() && t.state.locksErr == nil {
			t.jobEnded[slot], t.readInterval = time.Now(), 0
		}
	}
}

// needsReadings reports whether to read the devices now, given how planning with old readings went.
func (t *acquirer) needsReadings(planErr error) bool {
	switch {
	case t.state.locksErr != nil || t.state.selectionErr != nil || t.state.limitsErr != nil:
		return false
	case planErr != nil || t.attempt.turn.Open != nil:
		return true
	}
	_, sameAhead := t.aheadInLine()
	due, _ := t.readingsDue()
	return sameAhead == 0 && !due.IsZero() && (!t.request.Wait || !time.Now().Before(due))
}

// readingsDue returns when to read the devices even if it is not the request's turn, which is zero
// while every device is locked. It also reports whether a reading is in the request's way.
func (t *acquirer) readingsDue() (due time.Time, inTheWay bool) {
	a := t.attempt
	soonest := func(at time.Time) {
		if due.IsZero() || at.Before(due) {
			due = at
		}
	}
	for _, slot := range a.pool {
		listed := slices.Contains(a.want.Slots, slot)
		// A device that was slow to answer is read again even under a lock, or the record would go on lacking it.
		d := &a.Devices[slot]
		locked := len(a.machine.Conflicts(a.claimLike(), slot)) > 0 && (listed || d.Health != HealthStale)
		if locked || !listed && (!d.unwell() || d.Excluded) {
			continue
		}
		switch ended := t.jobEnded[slot]; {
		case !listed || a.machine.Fit(a.want, slot) != queue.Fits:
			inTheWay = true
			soonest(t.readAt.Add(t.readInterval))
		case !ended.IsZero():
			soonest(ended.Add(untakenTimeout))
		default:
			soonest(t.readAt.Add(keptReadInterval))
		}
	}
	return due, inTheWay
}

// rester is a back end that can close its driver, and opens it again at its next call. Unless always
// is set, it stays open where opening is slow, as it is for NVIDIA GPUs without persistence mode.
type rester interface{ Rest(always bool) error }

// rest closes the drivers that are between calls, and reports whether all were. One that fails to close just stays open.
func (p *pool) rest(always bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := true
	for _, d := range p.drivers {
		// The pool stays locked, so that no call starts meanwhile.
		if d.inFlight > 0 {
			idle = false
		} else if backend, can := d.backend.(rester); can && d.probed && p.ctx.Err() == nil {
			_ = recovering(func() error { return backend.Rest(always) })
		}
	}
	return idle
}
