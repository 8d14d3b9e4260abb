package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/clock"
)

// askAgain is the pause after a refusal that is not a wait, as when every device is excluded or
// the driver has not yet loaded. Such a job stays queued.
const askAgain = 3 * time.Second

// waiter is a candidate's place in the machine's queue.
type waiter struct {
	candidate
	// asked is the likely length that it asked with.
	asked time.Duration
	// serial rises with the time that it joined.
	serial int
	cancel context.CancelFunc
	done   chan struct{}
	// shownBehind is the candidate's behind, for the goroutine that waits.
	shownBehind atomic.Int64
	// progress is set by that goroutine, and is nil at first.
	progress atomic.Pointer[progress]
}

// progress is how a waiter stands. It is empty until the devices have been read once.
type progress struct {
	id      string // of its place in the machine's queue
	lock    *devices.Lock
	granted time.Time
	reason  string
	// booked says that a booking bears on it, so that the job's likely length matters.
	booked    bool
	cancelled bool // by root
}

func newWaiter(c candidate, serial int, system *devices.System, changed func()) *waiter {
	ctx, cancel := context.WithCancel(context.Background())
	w := &waiter{candidate: c, asked: c.likely, serial: serial, cancel: cancel, done: make(chan struct{})}
	tell := func(n progress) {
		if n != w.latest() {
			w.progress.Store(&n)
			changed()
		}
	}
	w.shownBehind.Store(int64(c.behind))
	request := c.request()
	request.Behind = func() int { return int(w.shownBehind.Load()) }
	request.OnWait = func(busy *devices.BusyError) {
		if busy.Fault != nil {
			tell(progress{id: busy.ID, reason: describe(busy.Fault)})
		} else {
			tell(waiting(busy))
		}
	}
	go func() {
		defer close(w.done)
		for {
			lock, err := system.Acquire(ctx, request)
			if err == nil {
				tell(progress{lock: lock, granted: time.Now(), booked: len(lock.RunsInto) > 0})
				return
			}
			if tell(progress{reason: describe(err), cancelled: errors.Is(err, devices.ErrCancelled)}); clock.Sleep(ctx, askAgain) != nil {
				return
			}
		}
	}()
	return w
}

// waiting names an obstacle only if it is no lock, since its owner would not guess that.
func waiting(busy *devices.BusyError) progress {
	p := progress{id: busy.ID, reason: fmt.Sprintf("#%d in the machine's queue: %s", busy.Place, busy.Summary)}
	p.booked = slices.ContainsFunc(busy.Obstacles, func(o devices.Obstacle) bool { return o.Booked })
	for _, o := range busy.Obstacles {
		if o.Booked {
			p.reason += fmt.Sprintf(" (%s is %s)", o.ID, o.Reason)
			break
		} else if o.State == devices.StateInUse { // without its size, which keeps changing
			p.reason += fmt.Sprintf(" (%s is in use)", o.ID)
			break
		}
	}
	return p
}

func describe(refusal error) string {
	if busy, ok := errors.AsType[*devices.BusyError](refusal); ok && len(busy.Obstacles) > 0 {
		return fmt.Sprintf("%s (%s: %s)", busy.Summary, busy.Obstacles[0].ID, busy.Obstacles[0].Reason)
	}
	return text.Clip(strings.ReplaceAll(refusal.Error(), "\n", "; "), 512)
}

func (w *waiter) latest() progress { return *cmp.Or(w.progress.Load(), &progress{}) }

// leave gives up the place, and any devices that it was granted.
func (w *waiter) leave() {
	w.cancel()
	<-w.done
	_ = w.latest().lock.Release() // a record without its flock is dead anyway
}

// serves reports whether the place will do for another job, which then does not lose the turn.
func (w *waiter) serves(c candidate) bool {
	mine, other := w.submission, c.submission
	if w.latest().booked && other.TimeLimit == 0 && w.asked != c.likely {
		return false
	}
	return mine.Want.Equal(other.Want) && mine.Note == other.Note && mine.TimeLimit == other.TimeLimit && w.program() == c.program()
}
