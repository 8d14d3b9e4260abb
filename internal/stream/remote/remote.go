// Package remote watches other machines and starts jobs on them, through ssh or Slurm.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/stream"
	"github.com/devtop/devtop/sampler"
)

// timeouts holds a Remote's time limits.
type timeouts struct {
	// late and dead are how overdue a snapshot is before that is reported, and before ssh is restarted.
	late, dead time.Duration
	// firstRetry doubles up to lastRetry.
	firstRetry, lastRetry time.Duration
	reply                 time.Duration
}

// messageGap paces the reading of a link, so that a host which floods cannot take the viewer's CPU.
const messageGap = 20 * time.Millisecond

// Remote follows one host, reconnecting for as long as it is open. It is a [sampler.Source],
// a [sampler.Focuser] and an [action.Performer]. Its snapshots carry the host's name as dialled,
// and the host's own clock, so measure their age from their arrival.
type Remote struct {
	host     Host
	interval time.Duration
	timeouts timeouts
	updates  chan sampler.Update // holds the newest only
	stop     context.CancelFunc
	stopped  chan struct{}

	mu      sync.Mutex
	focus   []string
	control *control // nil while the host is down
}

// Dial starts connecting to host and returns at once.
func Dial(host Host, interval time.Duration) *Remote {
	if host.Step != nil {
		return dial(host, interval, stepTimeouts)
	}
	return dial(host, interval, timeouts{
		late: 3 * time.Second, dead: 30 * time.Second,
		firstRetry: time.Second, lastRetry: 30 * time.Second,
		reply: 15 * time.Second,
	})
}

func dial(host Host, interval time.Duration, p timeouts) *Remote {
	ctx, stop := context.WithCancel(context.Background())
	r := &Remote{
		host: host, interval: interval, timeouts: p,
		updates: make(chan sampler.Update, 1), stop: stop, stopped: make(chan struct{}),
	}
	go r.reconnect(ctx)
	return r
}

// Next returns the newest snapshot, or the reason why the host is down, as one inert line.
func (r *Remote) Next(ctx context.Context) (devices.Snapshot, error) {
	select {
	case update := <-r.updates:
		return update.Snapshot, update.Err
	case <-r.stopped:
		return devices.Snapshot{}, io.EOF
	case <-ctx.Done():
		return devices.Snapshot{}, ctx.Err()
	}
}

// Close ends ssh and waits for it. The far side exits when its input closes.
func (r *Remote) Close() error {
	r.stop()
	<-r.stopped
	return nil
}

// Focus implements [sampler.Focuser]. The focus outlasts a reconnection.
func (r *Remote) Focus(keys ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.focus = slices.Clone(keys)
	if r.control != nil {
		r.control.setFocus(r.focus)
	}
}

// Perform implements [action.Performer]. An action is sent once, and never after a reconnection.
func (r *Remote) Perform(ctx context.Context, a action.Action) (string, error) {
	r.mu.Lock()
	c := r.control
	r.mu.Unlock()
	if c == nil {
		return "", fmt.Errorf("%s is not connected", r.host.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeouts.reply)
	defer cancel()
	answer, ok := c.ask(ctx, a)
	switch {
	case !ok:
		return "", fmt.Errorf("%s did not answer, so this may or may not have been done", r.host.Name)
	case answer.Error != "":
		return "", errors.New(stream.InertLine(answer.Error))
	}
	return stream.InertLine(answer.Message), nil
}

func (r *Remote) reconnect(ctx context.Context) {
	defer close(r.stopped)
	for pause := r.timeouts.firstRetry; ; pause = min(2*pause, r.timeouts.lastRetry) {
		began := time.Now()
		wasUp, err := r.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		r.publish(sampler.Update{Err: err})
		if _, refused := errors.AsType[loginError](err); refused {
			pause = r.timeouts.lastRetry
		} else if wasUp && time.Since(began) > r.timeouts.late {
			pause = r.timeouts.firstRetry
		}
		// Jitter keeps the hosts behind one jump host from all coming back in the same instant.
		if clock.Sleep(ctx, pause-rand.N(pause/4)) != nil {
			return
		}
	}
}

// follow passes on the snapshots of one connection, until that fails.
func (r *Remote) follow(ctx context.Context) (wasUp bool, err error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	l, err := connect(ctx, r.host, "--control", "--interval", units.Typed(r.interval))
	if err != nil {
		return false, err
	}
	c := newControl(l.input)
	defer c.close()
	defer r.setControl(nil)

	dead := time.AfterFunc(r.timeouts.dead, func() {
		giveUp(fmt.Errorf("no answer for %s; trying again", units.Typed(r.timeouts.dead)))
	})
	defer dead.Stop()
	late := time.AfterFunc(r.timeouts.late, func() { r.publish(sampler.Update{Err: errors.New("not answering")}) })
	defer late.Stop()

	for previous := (time.Time{}); ; previous = time.Now() {
		m, err := l.receive()
		if err != nil {
			late.Stop()
			if err = l.end(err); ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return wasUp, err
		}
		if m.Reply != nil {
			c.deliver(*m.Reply)
		} else {
			if !wasUp {
				wasUp = true
				r.setControl(c)
			}
			late.Reset(r.interval + r.timeouts.late)
			dead.Reset(r.interval + r.timeouts.dead)
			r.publish(sampler.Update{Snapshot: m.Snapshot})
		}
		if early := messageGap - time.Since(previous); early > 0 {
			_ = clock.Sleep(ctx, early) // the next read notices the end
		}
	}
}

func (r *Remote) setControl(c *control) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.control = c
	if c != nil && len(r.focus) > 0 {
		c.setFocus(r.focus)
	}
}

func (r *Remote) publish(update sampler.Update) {
	r.mu.Lock()
	defer r.mu.Unlock()
	replace(r.updates, update)
}

// replace puts value in a channel of capacity one. Senders must take turns.
func replace[T any](newest chan T, value T) {
	select {
	case <-newest:
	default:
	}
	newest <- value
}
