package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/clock"
)

// A waiter sleeps until the kernel says that a record ahead of it has been released. Between times
// it wakes only to touch its own record, and to check for what the kernel does not report.
const (
	// This many waiters for each device watch its holders themselves, so that several can start at
	// once. Every other waiter watches the one that is this many turns ahead of it.
	frontRank = 3
	// A waiter with no record in the queue has no rank, and behaves as if it had this one.
	unlistedRank = 4

	// At the front of a line, a waiter checks the directory this often, times the square of its rank.
	checkStep    = 50 * time.Millisecond
	longestCheck = 2 * time.Second
	// It plans again after this long, even if nothing seems to have changed.
	longestPlan = 30 * time.Second

	// Further back, it wakes only as often as lockfile.WaiterSilence needs, with time to spare.
	lineCheck = 6 * time.Second
	// It works out its place again after this long for each waiter ahead, if anything has changed.
	linePlanStep = 5 * time.Second

	// sweepPause is the longest time between two holds of a sweep whose driver stays open.
	sweepPause = 10 * time.Second

	touchInterval = 2 * time.Second
	aliveInterval = 500 * time.Millisecond
	faultInterval = 250 * time.Millisecond
	// When a waiter's record has been deleted, so have others, which are back within a second.
	restorePause = 2 * time.Second
)

// alarm says when a waiter plans again.
type alarm struct {
	watched []lockfile.Entry // when one of these ends
	// A change in the directory counts from changesFrom on.
	changesFrom time.Time
	latest      time.Time // zero far back in a line, where the saved selection is not watched either
	check       time.Duration
	askAlive    time.Duration // how often to ask whether the watched have gone silent
}

// waitForTurn tells the caller where the request stands, and returns when it is worth planning again.
func (t *acquirer) waitForTurn(ctx context.Context) error {
	ahead, sameAhead := t.aheadInLine()
	readingsDue, readingInTheWay := t.readingsDue()
	if t.driverOpen && (sameAhead > 0 || !readingInTheWay) && !t.servesSweep() {
		t.driverOpen = !t.system.pool.rest(sameAhead > 0)
	}
	busy := t.attempt.refusal()
	busy.Place, busy.SameAhead = t.attempt.place(), sameAhead
	t.tell(busy)

	if sameAhead >= frontRank {
		changesFrom := time.Now().Add(time.Duration(sameAhead) * linePlanStep)
		askAlive := min(time.Duration(sameAhead)*aliveInterval, longestPlan)
		return t.sleep(ctx, alarm{watched: ahead[frontRank-1:], changesFrom: changesFrom, check: lineCheck, askAlive: askAlive})
	}
	if sameAhead == 0 {
		return t.sleep(ctx, t.frontAlarm(readingsDue))
	}
	until := t.frontAlarm(time.Time{}) // the first in the line reads the devices for all
	until.watched = append(until.watched, ahead[0])
	return t.sleep(ctx, until)
}

// servesSweep reports whether this process has just taken another hold, as the runner does for each
// job of a sweep. Its driver then stays open, since opening it would delay the start of every job.
func (t *acquirer) servesSweep() bool {
	return time.Since(time.Unix(0, t.system.lastGrant.Load())) < sweepPause
}

// frontAlarm is for a waiter at the front of its line. Its rank is its best turn on any device.
func (t *acquirer) frontAlarm(readingsDue time.Time) alarm {
	a, rank := t.attempt, unlistedRank
	var watched []lockfile.Entry
	watch := func(id string) {
		if !slices.ContainsFunc(watched, func(e lockfile.Entry) bool { return e.ID == id }) {
			watched = append(watched, a.records[id])
		}
	}
	deadlines := []time.Time{readingsDue, a.nextInCalendar()}
	for _, c := range a.claimsAtLimit() {
		if !c.Lease && !t.inLine() {
			watch(c.ID)
		}
	}
	rivals := t.rivals()
	for i, slot := range a.want.Slots {
		ahead := rivals[slot]
		if t.inLine() && (i == 0 || len(ahead) < rank) {
			rank = len(ahead) + 1
		}
		if len(ahead) > 0 {
			watch(ahead[max(len(ahead)-frontRank, 0)])
		}
		for _, c := range a.machine.Conflicts(a.claimLike(), slot) {
			if c.Lease && c.Granted {
				deadlines = append(deadlines, a.records[c.ID].Until)
			} else if len(ahead) < frontRank && t.inLine() {
				watch(c.ID)
			}
		}
	}
	slowness := time.Duration(rank * rank)
	deadlines = append(slices.DeleteFunc(deadlines, time.Time.IsZero), time.Now().Add(longestPlan))
	return alarm{
		watched: watched, latest: slices.MinFunc(deadlines, time.Time.Compare), check: min(slowness*checkStep, longestCheck),
		changesFrom: time.Now().Add(min((slowness-1)*checkStep, longestPlan)), askAlive: aliveInterval,
	}
}

// sleep keeps the wait record fresh until the alarm.
func (t *acquirer) sleep(ctx context.Context, until alarm) error {
	locks := t.system.locks
	released := locks.Watch(until.watched)
	gone := func(e lockfile.Entry) bool { return !locks.Alive(e) }
	for askedAlive := time.Now(); ; {
		pause := until.check
		if !until.latest.IsZero() {
			pause = min(pause, time.Until(until.latest))
		}
		wake := false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-released:
			wake = true
		case <-time.After(pause):
		}
		now := time.Now()
		wake = wake || t.wasCancelled() || !until.latest.IsZero() && !now.Before(until.latest) || now.After(until.changesFrom) && !locks.Changed().Equal(t.changed)
		if !wake && now.Sub(askedAlive) >= until.askAlive {
			askedAlive = now
			wake = slices.ContainsFunc(until.watched, gone) || !until.latest.IsZero() && t.system.selectionStamp() != t.selection ||
				t.handle != nil && t.handle.Behind != t.request.behind()
		}
		if (wake || now.Sub(t.touched) >= touchInterval) && t.touch() {
			return clock.Sleep(ctx, restorePause)
		}
		if wake {
			return nil
		}
	}
}

// waitOutFault tells the caller what is wrong, and keeps the request's place for a moment.
func (t *acquirer) waitOutFault(ctx context.Context, lasted time.Duration) error {
	busy := &BusyError{Summary: t.trouble.Error(), Fault: t.trouble}
	if errors.Is(t.trouble, errImpossible) {
		busy = t.attempt.refusal()
	}
	if t.told != nil {
		busy.Place, busy.SameAhead = t.told.Place, t.told.SameAhead
	}
	t.tell(busy)
	// A fault that may be this user's alone, such as a full quota, must not keep devices from others for long.
	if lasted > faultGrace && t.state.locksErr == nil {
		t.withdraw()
	}
	longest := longestCheck
	if !t.inLine() { // it has no record to keep fresh, and its whole line may be trying too
		longest = longestPlan
		t.system.pool.rest(true)
	}
	err := clock.Sleep(ctx, min(max(faultInterval, lasted/4), longest))
	if err == nil && t.touch() {
		err = clock.Sleep(ctx, restorePause)
	}
	return err
}

// tell passes what is in the way to the caller. The plan has logged the reasons for each device,
// so the log only gets a new place or fault.
func (t *acquirer) tell(busy *BusyError) {
	if log := t.state.log; log.enabled() && log.isNew("queue", fmt.Sprint(busy.Place, busy.SameAhead, busy.Fault)) {
		log.logger.Debug("in the queue", "id", lockfile.ShortID(t.lastID), "place", busy.Place, "same_ahead", busy.SameAhead, "fault", busy.Fault)
	}
	if t.inLine() {
		busy.ID = t.handle.ID
	}
	t.told = busy
	if t.request.OnWait != nil {
		t.request.OnWait(busy)
	}
}
