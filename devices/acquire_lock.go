package devices

import (
	"context"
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
	// RunsInto holds the bookings that a job with no time limit will keep waiting if it runs for long enough.
	RunsInto []Claim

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
		if unlocked := l.keep(); unlocked {
			_ = l.Release() // the flock is gone even if the file stays
		}
	})
}

func (l *Lock) keep() (unlocked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.handle == nil || l.handle.AskedToEnd() {
		return l.handle != nil
	}
	_, _ = l.handle.Keep() // tried again in a second
	l.upkeep.Reset(upkeepInterval)
	return false
}

// letGo stops the upkeep and returns the handle, which is nil the second time.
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
	if l.Claim.Kind != ClaimLease && l.Claim.Kind != ClaimBooking {
		return nil
	}
	return l.system.endLease(context.Background(), l.system.uid, l.Claim.ID)
}

// endLease ends the owner's lease or booking with that id. If its file was deleted, it waits until that is back.
func (s *System) endLease(ctx context.Context, owner int, id string) error {
	var leases []lockfile.Entry
	for {
		err := s.locks.AwaitRestored(ctx, owner, func() (_ []lockfile.Entry, err error) {
			leases, err = s.locks.Scan(lockfile.Lease, lockfile.Booking)
			return leases, err
		})
		i := slices.IndexFunc(leases, func(e lockfile.Entry) bool { return e.ID == id })
		if i < 0 {
			return err
		}
		if done, err := s.locks.End(leases[i]); done || err != nil {
			return err
		}
	}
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
func (v *machineState) ownLeases(slots []int) []lockfile.Entry {
	return slices.DeleteFunc(v.leases(slots), func(e lockfile.Entry) bool { return e.UID != v.uid })
}

// leases returns the granted leases on any of the slots, or all of them for nil.
func (v *machineState) leases(slots []int) []lockfile.Entry {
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
func (s *System) shrink(v *machineState, lease lockfile.Entry, slots []int) (Claim, error) {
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
