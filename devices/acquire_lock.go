package devices

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

const upkeepInterval = time.Second

// Lock is a granted claim. A hold lasts until it is released or the process ends, however it ends.
type Lock struct {
	Choice
	// Claim is what other users see. It is empty for the CPU.
	Claim Claim

	system *System
	mu     sync.Mutex
	handle *lockfile.Handle // nil unless this is a hold with a record of its own
	upkeep *time.Timer
}

// hold keeps the record fresh, and restores it if someone deletes it.
func (l *Lock) hold(handle *lockfile.Handle) {
	l.system.mu.Lock()
	l.system.held[l] = struct{}{}
	l.system.mu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.handle = handle
	l.upkeep = time.AfterFunc(upkeepInterval, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.handle != nil {
			_, _ = l.handle.Keep() // tried again in a second
			l.upkeep.Reset(upkeepInterval)
		}
	})
}

func (l *Lock) letGo() *lockfile.Handle {
	l.system.mu.Lock()
	delete(l.system.held, l)
	l.system.mu.Unlock()

	l.mu.Lock()
	defer l.mu.Unlock()
	handle := l.handle
	if l.handle = nil; handle != nil {
		l.upkeep.Stop()
	}
	return handle
}

// Release ends the lock. It does nothing the second time, or to a lease that has since been
// renewed or shrunk.
func (l *Lock) Release() error {
	if l == nil || l.system == nil {
		return nil
	}
	if handle := l.letGo(); handle != nil {
		return handle.Release()
	}
	if l.Claim.Kind != ClaimLease {
		return nil
	}
	leases, err := l.system.locks.Scan(lockfile.Lease)
	if i := slices.IndexFunc(leases, func(e lockfile.Entry) bool { return e.ID == l.Claim.ID }); i >= 0 {
		_, err = l.system.locks.Shrink(leases[i], func(int) bool { return false })
	}
	return err
}

// Detach gives up the upkeep of a hold and returns its open record, for passing to another process.
// The hold then lasts while any copy of the descriptor is open. It returns nil for a lease, the CPU
// or devices borrowed from an enclosing job.
func (l *Lock) Detach() *os.File {
	if l == nil || l.system == nil {
		return nil
	}
	if handle := l.letGo(); handle != nil {
		return handle.Detach()
	}
	return nil
}

// ownLeases returns the user's granted leases on any of the slots.
func (v *survey) ownLeases(slots []int) []lockfile.Entry {
	return slices.DeleteFunc(v.leases(slots), func(e lockfile.Entry) bool { return e.UID != v.uid })
}

// leases returns the granted leases on any of the slots, or all of them for nil.
func (v *survey) leases(slots []int) []lockfile.Entry {
	var leases []lockfile.Entry
	for _, c := range v.machine.Claims {
		if c.Lease && c.Granted && (slots == nil || slices.ContainsFunc(c.Slots, func(slot int) bool { return slices.Contains(slots, slot) })) {
			leases = append(leases, v.records[c.ID])
		}
	}
	return leases
}

// shrink takes the slots, or for nil everything, out of a lease. It returns the part that ended,
// which has no devices if another process changed the lease first.
func (s *System) shrink(v *survey, lease lockfile.Entry, slots []int) (Claim, error) {
	keep := func(i int) bool {
		return slots != nil && !slices.Contains(slots, v.slotOf(lease.Devices[i], lease.Name(i)))
	}
	done, err := s.locks.Shrink(lease, keep)
	ended := v.claim(lease)
	all := ended.Devices
	ended.Devices = nil
	for i, id := range all {
		if done && !keep(i) {
			ended.Devices = append(ended.Devices, id)
		}
	}
	return ended, err
}

// Unlock ends the user's leases on the named devices, or all of them if none is named, and returns
// what ended. A lease on several devices keeps the others. Holds end only with their process.
func (s *System) Unlock(ctx context.Context, names ...string) ([]Claim, error) {
	return s.unlock(ctx, names, false)
}

// ForceUnlock is [System.Unlock] for everyone's leases. Only root may call it.
func (s *System) ForceUnlock(ctx context.Context, names ...string) ([]Claim, error) {
	if s.uid != 0 {
		return nil, classified{os.ErrPermission, "only root can end other users' leases"}
	}
	return s.unlock(ctx, names, true)
}

func (s *System) unlock(ctx context.Context, names []string, everyones bool) ([]Claim, error) {
	v, slots, err := s.look(ctx, Request{Devices: names})
	if err != nil {
		return nil, err
	}
	var ended []Claim
	for raced := true; raced; v = s.judge(v.readings) {
		if err := errors.Join(v.locksErr, ctx.Err()); err != nil {
			return ended, err
		}
		raced = false
		for _, lease := range v.leases(slots) {
			if !everyones && lease.UID != s.uid {
				continue
			}
			part, err := s.shrink(v, lease, slots)
			if err != nil {
				return ended, err
			}
			if raced = raced || part.Devices == nil; part.Devices != nil {
				ended = append(ended, part)
			}
		}
	}
	return ended, nil
}
