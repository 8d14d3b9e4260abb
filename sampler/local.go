package sampler

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
)

const (
	shortestInterval = 10 * time.Millisecond
	// settleDelay brings the next live snapshot forward while rates or drivers are still to come.
	settleDelay = 250 * time.Millisecond
)

// Poller is the [Source] for this machine.
type Poller struct {
	system   *devices.System
	interval time.Duration
	wake     chan struct{}
	ctx      context.Context
	cancel   context.CancelFunc

	mu   sync.Mutex
	view devices.View
	due  time.Time // zero until the first snapshot
}

// Local returns a source that looks at system once per interval (10 ms at least), starting at once.
// Closing it leaves system open.
func Local(system *devices.System, interval time.Duration, view devices.View) *Poller {
	p := &Poller{system: system, interval: max(interval, shortestInterval), view: view, wake: make(chan struct{}, 1)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Next implements [Source].
func (p *Poller) Next(ctx context.Context) (devices.Snapshot, error) {
	p.mu.Lock()
	due := p.due
	p.mu.Unlock()
	woken := false
	select {
	case <-time.After(time.Until(due)):
	case <-p.wake:
		woken = true
	case <-p.ctx.Done():
	case <-ctx.Done():
		return devices.Snapshot{}, ctx.Err()
	}
	if p.ctx.Err() != nil {
		return devices.Snapshot{}, io.EOF
	}

	p.mu.Lock()
	view := p.view
	p.mu.Unlock()
	snapshot, err := p.system.Look(ctx, view)
	if errors.Is(err, devices.ErrClosed) {
		return snapshot, io.EOF
	}

	// Keep to the beat, unless this snapshot was off it or took longer than the interval.
	now, next := time.Now(), due.Add(p.interval)
	if woken || next.Before(now) {
		next = now.Add(p.interval)
	}
	starting := slices.ContainsFunc(snapshot.Problems, func(problem devices.Problem) bool { return problem.Pending })
	if view.Live && (due.IsZero() || starting || woken && len(view.Focus) > 0) {
		next = now.Add(min(p.interval, settleDelay))
	}
	p.mu.Lock()
	p.due = next
	p.mu.Unlock()
	return snapshot, err
}

// Focus implements [Focuser].
func (p *Poller) Focus(keys ...string) {
	p.mu.Lock()
	p.view.Focus = slices.Clone(keys)
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Close ends the stream.
func (p *Poller) Close() error {
	p.cancel()
	return nil
}
