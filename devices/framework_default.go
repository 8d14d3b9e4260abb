package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/devtop/devtop/internal/claim/queue"
)

// processDefault is the device that this process computes on.
type processDefault struct {
	mu     sync.Mutex // held for the whole of a change
	device atomic.Pointer[Device]
	lock   *Lock
	frozen bool
}

// DefaultOption configures [System.TrySetDefault].
type DefaultOption func(*defaultOptions)

type defaultOptions struct{ lock bool }

// WithLock also locks the device, until the default changes or the process ends.
func WithLock() DefaultOption { return func(o *defaultOptions) { o.lock = true } }

// indexed reads a device without an index as the current one: the default if it is of that type, else the first.
func (s *System) indexed(d Device) Device {
	switch current := s.process.device.Load(); {
	case d.IsCPU() || d.IsMPS() && d.Index() <= 0:
		return Device{kind: d.kind}
	case d.HasIndex():
		return d
	case current != nil && current.kind == d.kind:
		return *current
	}
	return Device{d.kind, 1}
}

// TrySetDefault makes d this process's default, and releases the lock on the one before. Without
// [WithLock] it ignores other processes' locks. A failed call changes nothing. Its errors match
// [ErrFrozen], [ErrExcluded], [ErrLocked], [ErrNotLockable] or [ErrNotFound]; a device that is
// masked or lost gives [ErrBusy]. The [*BusyError] behind ErrLocked carries the holder.
func (s *System) TrySetDefault(ctx context.Context, d Device, opts ...DefaultOption) error {
	var o defaultOptions
	for _, opt := range opts {
		opt(&o)
	}
	p := &s.process
	p.mu.Lock()
	defer p.mu.Unlock()
	d = s.indexed(d)
	current := p.device.Load()
	same := current != nil && *current == d
	switch {
	case p.frozen && !same:
		return fmt.Errorf("%w on %v, so %v cannot be set", ErrFrozen, *current, d)
	case p.frozen && (!o.lock || p.lock != nil):
		return nil
	}

	v, slots, err := s.readSlots(ctx, d.String())
	if err != nil {
		return err
	}
	status := v.Devices[slots[0]]
	if err := cmp.Or(v.selectionErr, v.byName(slots[0]).refusal()); err != nil {
		return err
	}
	var lock *Lock
	if same {
		lock = p.lock
	}
	if o.lock && !s.holdsKey(status.Key) {
		if lock, err = s.Acquire(ctx, Request{Devices: []string{status.ID}}); err != nil {
			return err
		}
	}
	if p.lock != lock {
		_ = p.lock.Release() // closing its record frees the device even if the file stays
	}
	p.lock = lock
	p.device.Store(&d)
	return nil
}

func (s *System) holdsKey(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holdsLocked(key)
}

// UseDefault returns this process's default and freezes it. If none was set, it locks a free GPU,
// preferring the user's saved default, or else takes the CPU, and fails with [ErrExcluded] if
// that is excluded.
func (s *System) UseDefault(ctx context.Context) (Device, error) {
	p := &s.process
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.device.Load() == nil {
		lock, err := s.Acquire(ctx, Request{Count: 1, AllowCPU: true, wholeOnly: true})
		if _, broken := errors.AsType[*BackendError](err); broken || errors.Is(err, ErrBusy) {
			lock, err = s.Acquire(ctx, Request{Devices: []string{cpuID}, AllowCPU: true})
		}
		if err != nil {
			return Device{}, err
		}
		d := lock.Devices[0].Device()
		if !d.IsCPU() {
			p.lock = lock
		}
		p.device.Store(&d)
	}
	p.frozen = true
	return *p.device.Load(), nil
}

// SetExcluded replaces this process's list of excluded devices, which applies on top of the saved
// exclusions and is not itself saved. A device without an index excludes its whole type. An unfrozen
// default that it excludes is dropped. After [System.UseDefault] it does nothing.
func (s *System) SetExcluded(excluded ...Device) {
	p := &s.process
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.frozen {
		return
	}
	s.mu.Lock()
	s.excluded = slices.Clone(excluded)
	s.mu.Unlock()
	if current := p.device.Load(); current != nil && slices.ContainsFunc(excluded, current.within) {
		_ = p.lock.Release() // as in TrySetDefault
		p.lock = nil
		p.device.Store(nil)
	}
}

// IsLocked reports whether another process's lock would keep this one from locking d.
func (s *System) IsLocked(ctx context.Context, d Device) (bool, error) {
	v, slots, err := s.readSlots(ctx, s.indexed(d).String())
	if err != nil {
		return false, err
	}
	ours := []string{s.env[claimVariable]}
	for _, lock := range s.holds() {
		ours = append(ours, lock.Claim.ID)
	}
	holders := v.holders(queue.Claim{UID: v.uid}, slots[0])
	return slices.ContainsFunc(holders, func(c Claim) bool { return !slices.Contains(ours, c.ID) }), v.locksErr
}

var local = sync.OnceValue(func() *System { return Open() })

// Local returns the process-wide [System] that the package's functions use. It is opened on first
// use, with the back ends registered by then.
func Local() *System { return local() }

// TrySetDefault calls [System.TrySetDefault] on [Local].
func TrySetDefault(d Device, opts ...DefaultOption) error {
	return Local().TrySetDefault(context.Background(), d, opts...)
}

// UseDefault calls [System.UseDefault] on [Local].
func UseDefault() (Device, error) { return Local().UseDefault(context.Background()) }

// SetExcluded calls [System.SetExcluded] on [Local].
func SetExcluded(excluded ...Device) { Local().SetExcluded(excluded...) }
