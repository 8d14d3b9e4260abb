package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/machine"
)

type takeFunc func(context.Context, devices.Request) (*devices.Lock, error)

// acquire calls take under the request's timeout. If ctx ends, nothing stays locked.
func (m *Machine) acquire(outer context.Context, r machine.LockRequest, waiting func(machine.Waiting), take takeFunc) (*devices.Lock, error) {
	m.ShowNotices()
	ctx, expire := context.WithCancelCause(outer)
	defer expire(nil)
	began := time.Now()
	queued := sync.OnceFunc(func() {
		if r.Timeout > 0 { // it is for the queue, and never cuts short the first look at the devices
			time.AfterFunc(r.Timeout-time.Since(began), func() { expire(errors.New("timed out after " + units.Typed(r.Timeout))) })
		}
	})
	r.Wait = r.Wait || r.Timeout > 0
	r.OnWait = func(busy *devices.BusyError) {
		w := machine.Waiting{BusyError: *busy, Faulty: busy.Fault != nil}
		w.Fault = nil
		self.EndIdleThreads() // each time, since a waiter may read the devices again
		waiting(w)
		queued()
	}
	lock, err := take(ctx, r.Request)
	if outer.Err() != nil {
		return nil, errors.Join(context.Cause(outer), lock.Release())
	}
	return lock, err
}

// Lock implements [machine.Service]. Without a PID it takes a lease, by default of the usual length.
func (m *Machine) Lock(ctx context.Context, r machine.LockRequest, waiting func(machine.Waiting)) (machine.Locked, error) {
	take := m.System().Acquire
	if r.PID > 0 {
		take = func(ctx context.Context, r devices.Request) (*devices.Lock, error) {
			return supervisor.Adopt(ctx, m.System(), r, 0)
		}
	} else {
		r.Lease = cmp.Or(r.Lease, m.Settings.UsualLease())
	}
	lock, err := m.acquire(ctx, r, waiting, take)
	if err != nil {
		return machine.Locked{}, withLengthHint(err, r.Devices)
	}
	m.warn(lock.Warnings...)
	m.StartHelpers()
	locked := machine.Locked{Claim: lock.Claim, Host: selection.Host(), Simulated: m.Mark()}
	for _, d := range lock.Devices {
		locked.Keys = append(locked.Keys, d.Key)
	}
	return locked, nil
}

// withLengthHint explains the failure of `lock 8h`, where a length stands in the place of a device.
func withLengthHint(err error, names []string) error {
	for _, name := range names {
		if _, notLength := units.ParseDuration(name); notLength == nil && errors.Is(err, devices.ErrMalformedName) {
			return machine.Invalidf("%q is not a device: for a length of time, type --for %s", name, name)
		}
	}
	return err
}

// Exclude implements [machine.Service].
func (m *Machine) Exclude(ctx context.Context, e devices.Exclusion) (lines []string, err error) {
	before, err := m.System().Exclude(ctx, e)
	for _, d := range before {
		lines = append(lines, wording.Excluded(d, e.ForAll))
	}
	return orNeedsRoot(lines, e, err)
}

// Include implements [machine.Service]. For everyone, it also ends what a noted Xid did to keep jobs away.
func (m *Machine) Include(ctx context.Context, e devices.Exclusion) (lines []string, err error) {
	before, err := m.System().Include(ctx, e)
	for _, d := range before {
		var notes []lockfile.XidNote
		if e.ForAll && err == nil {
			notes = m.Locks().XidNotes(cmp.Or(d.Parent, d.Key))
		}
		for _, note := range notes {
			err = cmp.Or(err, note.Remove())
			lines = append(lines, fmt.Sprintf("%s: the note of Xid %d is cleared", d.ID, note.Xid))
		}
		if d.Excluded || len(notes) == 0 {
			lines = append(lines, wording.Included(d, e.ForAll))
		}
	}
	return orNeedsRoot(lines, e, err)
}

func orNeedsRoot(lines []string, e devices.Exclusion, err error) ([]string, error) {
	if e.ForAll && errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("--system needs root: %w", err)
	} else if err != nil {
		return nil, err
	}
	return lines, nil
}
