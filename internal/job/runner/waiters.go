package runner

import (
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/store"
)

// passingDelay is how long a job that passes an earlier one keeps its devices before it starts.
// If several came free at once, the earlier one has its own by then, and the next in line goes first.
const passingDelay = 200 * time.Millisecond

// waiters keeps one place in the machine's queue for each candidate. That queue serves a user's
// waiters in the order that they joined, and lets one pass only on devices that the earlier cannot
// use. So the order of jobs holds as long as the waiters that compete have joined in that order.
type waiters struct {
	systems Systems // which stay open from one job to the next
	changed func()

	list   []*waiter // in the candidates' order
	serial int
}

// match makes the list fit the candidates.
func (ws *waiters) match(candidates []candidate) {
	old, absent := ws.list, []store.Want(nil)
	ws.list = nil
	for _, c := range candidates {
		want := c.submission.Want
		held := slices.ContainsFunc(absent, func(earlier store.Want) bool { return compete(earlier, want) })
		latest, starting := 0, false
		for _, earlier := range ws.list {
			if compete(earlier.submission.Want, want) {
				latest, starting = max(latest, earlier.serial), starting || earlier.latest().reason == ""
			}
		}
		if i := slices.IndexFunc(old, func(w *waiter) bool { return w.serves(c) }); i >= 0 && !held && old[i].serial > latest {
			old[i].candidate = c
			old[i].shownBehind.Store(int64(c.behind))
			ws.list, old = append(ws.list, old[i]), slices.Delete(old, i, i+1)
			continue
		}
		old = slices.DeleteFunc(old, func(w *waiter) bool { // before the new one sees them ahead of it
			behind := compete(w.submission.Want, want)
			if behind {
				w.leave()
			}
			return behind
		})
		if held || starting {
			absent = append(absent, want)
			continue
		}
		ws.serial++
		ws.list = append(ws.list, newWaiter(c, ws.serial, ws.systems.For(want), ws.changed))
	}
	for _, w := range old {
		w.leave()
	}
}

// take removes and returns the first waiter whose job may start now, or nil.
func (ws *waiters) take(tooSoon func(progress) bool) *waiter {
	for i, w := range ws.list {
		progress := w.latest()
		if progress.lock == nil || tooSoon(progress) {
			continue
		}
		passes := slices.ContainsFunc(ws.list[:i], func(earlier *waiter) bool { return compete(earlier.submission.Want, w.submission.Want) })
		if left := passingDelay - time.Since(progress.granted); passes && left > 0 {
			time.AfterFunc(left, ws.changed)
			continue
		}
		ws.list = slices.Delete(ws.list, i, i+1)
		return w
	}
	return nil
}

// progressOf returns how the place for that want stands, or the zero value if there is none.
func (ws *waiters) progressOf(want store.Want) progress {
	if i := slices.IndexFunc(ws.list, func(w *waiter) bool { return w.submission.Want.Equal(want) }); i >= 0 {
		return ws.list[i].latest()
	}
	return progress{}
}

// close leaves the queue and lets go of the drivers, until the next match.
func (ws *waiters) close() {
	ws.match(nil)
	ws.systems.Close()
}

// Systems opens the machine once for each way in which submissions see it.
type Systems struct {
	Open   func(...devices.Option) *devices.System
	opened map[string]*devices.System
}

// For returns the machine with the want's lock directory and masks.
func (s *Systems) For(want store.Want) *devices.System {
	if s.opened == nil {
		s.opened = map[string]*devices.System{}
	}
	view := fmt.Sprintf("%q %q", want.Locks, want.Masks)
	if s.opened[view] == nil {
		s.opened[view] = s.Open(want.Options()...)
	}
	return s.opened[view]
}

// Close lets go of the drivers, until the next For.
func (s *Systems) Close() {
	for _, system := range s.opened {
		_ = system.Close()
	}
	s.opened = nil
}
