package devices

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
)

const (
	// maxWaiters is the limit for one user. Each waiter is a process with a few threads.
	maxWaiters = 2000
	// lingerTimeout is how long a device may read as in use after its job, as its workers exit,
	// before that counts as use without a lock.
	lingerTimeout = 10 * time.Second
)

// waiter is a request's place in the queue.
type waiter struct {
	handle  *lockfile.Handle // nil while it has no record
	lastID  string           // of its latest record
	touched time.Time
	served  bool
	told    *BusyError // what the caller was last told
	// lingering holds, by key, since when a device that it expects has been in use with no job.
	lingering map[string]time.Time
}

func (w *waiter) id() string {
	if w.handle == nil {
		return ""
	}
	return w.handle.ID
}

// inLine is false while it is held back. Its record then lists no devices, and only shows it.
func (w *waiter) inLine() bool { return w.handle != nil && len(w.handle.Devices) > 0 }

// enterQueue publishes the wait record: again, with the same ticket, if what it says has changed.
// With too few devices to list, it lists none, or others would keep them for it in vain.
func (t *acquirer) enterQueue() error {
	a := t.attempt
	if !t.hasQueued() && t.queueIsFull() {
		return &BusyError{Summary: fmt.Sprintf("you have %d waiters, which is the limit; queue a larger sweep with devtop submit", maxWaiters)}
	}
	slots := a.want.Slots
	if len(slots) < a.want.Count {
		slots = nil
	}
	record := a.record(lockfile.Wait, slots, a.request)
	record.Behind, record.HeldBack = t.request.behind(), a.whyHeldBack()
	record.Since = t.began.UnixNano()
	record.Count = a.want.Count
	record.Named, record.Priority = a.want.Named, a.want.Priority
	record.OnlyFree, record.Likely = a.want.OnlyFree, a.request.Likely
	record.ForLease, record.MinFree = a.want.Lease, int64(min(a.want.MinFree, math.MaxInt64))
	record.TimeLimit, record.Expects = cmp.Or(a.request.Lease, a.request.TimeLimit), t.expectedDevices()
	sameSet := func(x, y []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(x)), slices.Sorted(slices.Values(y)))
	}
	if old := t.handle; old != nil && sameSet(old.Devices, record.Devices) && sameSet(old.Expects, record.Expects) &&
		old.Behind == record.Behind && old.HeldBack == record.HeldBack && old.Priority == record.Priority {
		return nil
	}
	handle, err := t.system.locks.PublishAfter(record, t.lastID)
	if err != nil {
		return err
	}
	t.withdraw()
	t.handle = handle
	t.lastID = handle.ID
	t.touched = time.Now()
	return nil
}

// hasQueued reports whether it has ever had a record.
func (w *waiter) hasQueued() bool { return w.lastID != "" }

func (w *waiter) wasCancelled() bool { return w.handle != nil && w.handle.AskedToEnd() }

func (r Request) behind() int {
	if r.Behind == nil {
		return 0
	}
	return r.Behind()
}

// whyHeldBack says, for everyone to read, what the request waits for besides its turn.
func (a *attempt) whyHeldBack() string {
	switch {
	case a.atLimit:
		return "at the limit: " + a.Limits.rules().Line(limits.MaxDevices)
	case len(a.want.Slots) >= a.want.Count:
		return ""
	}
	for _, slot := range a.pool {
		if o := a.candidate(slot).judge(); o.lasts == heldBack && o.state == StateLocked {
			return a.Devices[slot].ID + " is booked"
		} else if o.lasts == heldBack && o.state == StateUnwell {
			return a.Devices[slot].ID + " is " + string(a.Devices[slot].Health)
		}
	}
	return "held back by a limit"
}

// queueIsFull counts by the file names first, and opens them all only to rule out dead ones.
func (t *acquirer) queueIsFull() bool {
	if len(slices.DeleteFunc(t.attempt.everyWant(), func(w queue.Want) bool { return w.UID != t.system.uid })) <= maxWaiters {
		return false
	}
	entries, _ := t.system.locks.Scan(lockfile.Wait) // publishing will report a fault
	return len(slices.DeleteFunc(entries, func(e lockfile.Entry) bool { return e.UID != t.system.uid || e.Granted })) >= maxWaiters
}

// expectedDevices returns the keys of the devices that a request for several is gathering. One stays
// among them for a while after its job, so that memory which lingers does not undo the gathering.
func (t *acquirer) expectedDevices() (keys []string) {
	a := t.attempt
	if a.want.Count == 1 {
		return nil
	}
	lingering := map[string]time.Time{}
	for _, slot := range a.want.Slots {
		key := a.Devices[slot].Key
		if a.machine.HasJob(slot) || a.machine.Fit(a.want, slot) == queue.Fits {
			keys = append(keys, key)
		} else if t.inLine() && slices.Contains(t.handle.Expects, key) {
			if lingering[key] = cmp.Or(t.lingering[key], time.Now()); time.Since(lingering[key]) < lingerTimeout {
				keys = append(keys, key)
			}
		}
	}
	t.lingering = lingering
	return keys
}

// touch keeps the record alive, and reports whether it had to restore it. What fails is tried again.
func (t *acquirer) touch() (restored bool) {
	if t.handle != nil {
		restored, _ = t.handle.Keep()
	}
	t.touched = time.Now()
	return restored
}

// touchMeanwhile keeps the record alive during a call that may be slow, such as a driver's start.
func (t *acquirer) touchMeanwhile() (stop func()) {
	done := make(chan struct{})
	go func() {
		for ticks := time.Tick(touchInterval); ; {
			select {
			case <-ticks:
				t.touch()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// withdraw removes the record. An error costs nothing: a record without its flock is dead anyway.
func (t *acquirer) withdraw() {
	if t.handle != nil {
		_ = t.handle.Release()
		t.handle = nil
	}
}

// leaveQueue ends the wait. A request that was served leaves its record as its user's latest turn.
func (t *acquirer) leaveQueue() {
	if t.handle == nil {
		return
	}
	if t.served {
		_ = t.handle.MarkServed() // as in withdraw
	} else {
		t.withdraw()
	}
	if !slices.ContainsFunc(t.state.front.Unread, func(w lockfile.Ticket) bool { return w.UID == t.system.uid }) {
		_, _ = t.system.locks.ScanFront() // removes that mark if this was the user's last waiter
	}
}

// aheadInLine returns the nearest of the user's equal requests that come before this one, and how
// many there are in all.
func (t *acquirer) aheadInLine() ([]lockfile.Entry, int) {
	if !t.inLine() {
		return nil, 0
	}
	return t.system.locks.Ahead(t.state.front, t.handle.ID, frontRank)
}

// rivals returns, by slot, the ids of the waiters that will be served before the request.
func (t *acquirer) rivals() map[int][]string {
	a := t.attempt
	return a.machine.Rivals(a.want, slices.DeleteFunc(slices.Clone(a.wants), a.isOwn))
}

// isOwn knows the request by its ticket, which also finds a record that it has just replaced.
func (a *attempt) isOwn(w queue.Want) bool { return w.UID == a.uid && w.Ticket == a.want.Ticket }

// everyWant returns the whole queue, with the request in it. Of those far back, only the user and the ticket are known.
func (a *attempt) everyWant() []queue.Want {
	wants := slices.Clone(a.wants)
	for _, w := range a.front.Unread {
		wants = append(wants, queue.Want{UID: w.UID, Ticket: w.Since, Priority: a.site.Of(w.UID, a.Time).Priority})
	}
	return append(slices.DeleteFunc(wants, a.isOwn), a.want)
}

// place returns the position, from 1, in which the request will be served.
func (a *attempt) place() int {
	return 1 + slices.IndexFunc(a.machine.ServingOrder(a.everyWant()), a.isOwn)
}
