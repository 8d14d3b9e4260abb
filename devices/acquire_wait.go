package devices

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/clock"
)

// A waiter glances at a few cheap signs of change, and looks at everything only when one shows or
// after a longer while. Both intervals grow with its rank, so that the head of the queue reacts at
// once and hundreds behind it cost little.
const (
	glanceStep    = 40 * time.Millisecond
	longestGlance = 4 * time.Second
	lookStep      = 500 * time.Millisecond
	longestLook   = 3 * time.Minute
	touchInterval = 2 * time.Second
)

// waiter is a request's place in the queue.
type waiter struct {
	system  *System
	ticket  int64
	handle  *lockfile.Handle
	touched time.Time
	served  bool
	// seen is the directory's time of change, taken before the latest survey.
	seen time.Time
}

func (w *waiter) id() string {
	if w.handle == nil {
		return ""
	}
	return w.handle.ID
}

// leave ends the wait. Its errors cost nothing: a record without its flock is dead anyway.
func (w *waiter) leave() {
	if w.handle == nil {
		return
	}
	if w.served {
		_ = w.handle.MarkServed()
	} else {
		_ = w.handle.Release()
	}
	_, _ = w.system.locks.Scan(lockfile.Wait) // sweeps the user's mark if this was their last waiter
}

// enter publishes the wait record, again and with the same ticket if the acceptable devices have changed.
func (w *waiter) enter(a *attempt) error {
	if len(a.want.Slots) < a.want.Count {
		return nil // some are unwell for now
	}
	if w.handle != nil && slices.Equal(slices.Sorted(slices.Values(a.slotsOf(w.handle.Record))), slices.Sorted(slices.Values(a.want.Slots))) {
		return nil
	}
	record := a.record(lockfile.Wait, a.want.Slots, a.request)
	record.Since, record.Count, record.Named = w.ticket, a.want.Count, a.want.Named
	record.ForLease, record.MinFree = a.want.Lease, int64(min(a.want.MinFree, math.MaxInt64))
	handle, err := w.system.locks.Publish(record)
	if err != nil {
		return err
	}
	if w.handle != nil {
		_ = w.handle.Release() // as in leave
	}
	w.handle, w.touched = handle, time.Now()
	return nil
}

// wait returns when it is worth planning again.
func (w *waiter) wait(ctx context.Context, a *attempt) error {
	if err := w.enter(a); err != nil {
		return err
	}
	if a.request.OnWait != nil {
		refusal := a.refusal()
		refusal.Place = a.place
		a.request.OnWait(refusal)
	}
	rank := time.Duration(a.rank())
	watched, lookAt := a.watched(time.Now().Add(min(lookStep*rank*rank, longestLook)))
	gone := func(e lockfile.Entry) bool { return !w.system.locks.Alive(e) }
	for {
		if err := clock.Sleep(ctx, glanceInterval(rank, time.Since(w.seen))); err != nil {
			return err
		}
		if w.handle != nil && time.Since(w.touched) >= touchInterval {
			if _, err := w.handle.Keep(); err != nil {
				return err
			}
			w.touched = time.Now()
		}
		if changed := w.system.locks.Changed(); !changed.Equal(w.seen) || time.Now().After(lookAt) || slices.ContainsFunc(watched, gone) {
			// File times are coarse, so a recent one may yet stand for a second change.
			if w.seen = changed; time.Since(changed).Abs() < glanceStep/2 {
				w.seen = changed.Add(-time.Nanosecond)
			}
			return nil
		}
	}
}

// rank estimates in how many turns, from 1, the request will be served. As users take turns,
// most of a colleague's long sweep is ahead only for now.
func (a *attempt) rank() int {
	own, others := 0, map[int]bool{}
	for _, id := range a.ahead {
		if uid := a.records[id].UID; uid == a.uid {
			own++
		} else {
			others[uid] = true
		}
	}
	return min(1+len(a.ahead), (1+own)*(1+len(others)))
}

// glanceInterval keeps up with a queue that moves, and slows down behind its head while it is still.
func glanceInterval(rank, still time.Duration) time.Duration {
	brisk := glanceStep * rank
	return min(max(brisk, min(still/2, brisk*rank/2)), longestGlance)
}

// watched returns the records whose end would leave no trace in the directory, and when a lease
// next runs out if that is before latest. Each waiter watches the one ahead; the first, the holders.
func (a *attempt) watched(latest time.Time) ([]lockfile.Entry, time.Time) {
	var watched []lockfile.Entry
	for _, c := range a.blockers() {
		switch e := a.records[c.ID]; {
		case c.Lease && c.Granted:
			if e.Until.Before(latest) {
				latest = e.Until
			}
		case len(a.ahead) == 0:
			watched = append(watched, e)
		}
	}
	if len(a.ahead) > 0 {
		watched = append(watched, a.records[a.ahead[len(a.ahead)-1]])
	}
	return watched, latest
}
