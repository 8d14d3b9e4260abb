package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/sampler"
)

const (
	// snapshotGap paces the reading of a link, so that a host which floods cannot take the viewer's CPU.
	snapshotGap = 20 * time.Millisecond
	// watchedSilence is short, as a monitor loses nothing when it connects again.
	watchedSilence = 15 * time.Second
	// maxRefusals stays under the five refused logins after which fail2ban bans an address.
	maxRefusals = 2
)

// watcher follows one host, reconnecting for as long as it is open. Its snapshots carry the host's
// name as dialled, and the host's own clock, so measure their age from their arrival.
type watcher struct {
	*Client
	request machine.WatchRequest
	stop    context.CancelFunc
	stopped chan struct{}
	// These hold the newest only.
	updates   chan sampler.Update
	refocused chan struct{}
	retried   chan struct{}

	publishing sync.Mutex
	focus      atomic.Pointer[[]string]
}

// Watch implements [machine.Service]. Closing the stream closes the client.
func (c *Client) Watch(r machine.WatchRequest) machine.Stream {
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{
		Client: c, request: r, stop: stop, stopped: make(chan struct{}),
		updates: make(chan sampler.Update, 1), refocused: make(chan struct{}, 1), retried: make(chan struct{}, 1),
	}
	_ = c.Close() // a link of earlier calls would be left behind
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watched = true
	go w.reconnect(ctx)
	return w
}

// Next returns the newest snapshot, or the reason why the host is down, as one inert line.
func (w *watcher) Next(ctx context.Context) (devices.Snapshot, error) {
	select {
	case update := <-w.updates:
		return update.Snapshot, update.Err
	case <-w.stopped:
		return devices.Snapshot{}, io.EOF
	case <-ctx.Done():
		return devices.Snapshot{}, ctx.Err()
	}
}

func (w *watcher) Close() error {
	w.stop()
	<-w.stopped
	return nil
}

// Focus outlasts a reconnection.
func (w *watcher) Focus(keys ...string) {
	w.focus.Store(new(slices.Clone(keys)))
	nudge(w.refocused)
}

// Retry implements [machine.Retrier].
func (w *watcher) Retry() { nudge(w.retried) }

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *watcher) reconnect(ctx context.Context) {
	defer close(w.stopped)
	refusals := 0
	for pause := w.timeouts.firstRetry; ; pause = min(2*pause, w.timeouts.lastRetry) {
		began := time.Now()
		wasUp, err := w.followLink(ctx)
		if ctx.Err() != nil {
			return
		}
		if _, refused := errors.AsType[loginError](err); refused {
			refusals, pause = refusals+1, w.timeouts.lastRetry
		} else if wasUp && time.Since(began) > w.timeouts.late {
			refusals, pause = 0, w.timeouts.firstRetry
		}
		stopped := refusals >= maxRefusals
		if stopped {
			err = fmt.Errorf("%w; a key tries again", err)
		}
		select {
		case <-w.retried: // a key from before this failure is no answer to it
		default:
		}
		w.publish(sampler.Update{Err: errors.New(recording.InertLine(err.Error()))})
		// Jitter keeps the hosts behind one jump host from all coming back in the same instant.
		// The pause holds for a key too, or typing would be as bad as a loop.
		if clock.Sleep(ctx, pause-rand.N(pause/4)) != nil {
			return
		}
		if stopped {
			select {
			case <-w.retried:
			case <-ctx.Done():
				return
			}
		}
	}
}

// followLink passes on the snapshots of one connection, until that fails.
func (w *watcher) followLink(ctx context.Context) (wasUp bool, err error) {
	t := w.timeouts
	t.silence = watchedSilence
	late := time.AfterFunc(t.late, func() { w.publish(sampler.Update{Err: errors.New("not answering")}) })
	defer late.Stop()
	connection, err := w.connect(ctx, t)
	if err != nil {
		return false, err
	}
	defer connection.close()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	dead := time.AfterFunc(t.reading, func() { giveUp(errors.New("no answer; trying again")) })
	defer dead.Stop()
	go w.sendFocus(ctx, connection)
	request, _ := json.Marshal(w.request) // it has only plain values
	var previous time.Time
	reply, err := connection.call(ctx, callWatch, request, 0, func(event json.RawMessage) error {
		snapshot, err := recording.DecodeSnapshot(event)
		if err != nil {
			return fmt.Errorf("what it sent is %w", err)
		}
		wasUp, snapshot.Host = true, w.host.Name
		late.Reset(w.request.Interval + t.late)
		dead.Reset(w.request.Interval + t.dead)
		w.publish(sampler.Update{Snapshot: snapshot})
		_ = clock.Sleep(ctx, snapshotGap-time.Since(previous)) // the call notices the end
		previous = time.Now()
		return nil
	})
	return wasUp, cmp.Or(err, decodeError(reply.Errors), errors.New("its devtop has stopped"))
}

func (w *watcher) sendFocus(ctx context.Context, c *connection) {
	for {
		if keys := w.focus.Load(); keys != nil {
			request, _ := json.Marshal(*keys)                           // strings cannot fail
			_ = c.send(ctx, message{Call: callFocus, Request: request}) // the watch notices the end
		}
		select {
		case <-w.refocused:
		case <-ctx.Done():
			return
		}
	}
}

func (w *watcher) publish(update sampler.Update) {
	w.publishing.Lock()
	defer w.publishing.Unlock()
	select {
	case <-w.updates:
	default:
	}
	w.updates <- update
}
