// Package lease is the keeper of one user's leases: a small detached process that records their use,
// tells of their ends, puts them back if the lock directory is deleted, and gives idle ones to waiters
// if the site asks for that. No lease depends on it otherwise.
package lease

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/usage/meter"
)

const (
	tickInterval = time.Second
	// The locks are read when their directory changes, and at least this often.
	rescanInterval = 30 * time.Second
	// A lock directory that cannot be read for this long ends the keeper.
	longestFault = 10 * time.Minute
)

// Keeper holds what the keeper needs from the program round it. It asks anew each time, so that a
// change of the settings takes effect.
type Keeper struct {
	Locks *lockfile.Dir
	// Notify returns the user's command for events, or "".
	Notify func() string
	// Limits returns the site's rules.
	Limits func() limits.Limits
}

// running is a keeper at work.
type running struct {
	Keeper
	meter            *meter.Meter
	leases, bookings []lockfile.Entry
	backups          []*lockfile.Backup // of the leases and the bookings

	changed, scanned time.Time // the directory's time of change at the last scan, and when that was
	newest           time.Time // when the keeper first saw the newest lease
	nextSample       time.Time
	limits           limits.Limits

	expiring map[int64]bool         // leases that were warned of, by their Since
	warned   map[string]idleWarning // by key
	why      map[string]string      // the reason for which this keeper ended a device's lease, by key
	sending  sync.WaitGroup
}

// Run keeps the user's leases until there are none. It returns at once if another process does that.
func (k Keeper) Run() error {
	for {
		status, err := k.becomeOnlyKeeper()
		if status == nil {
			return err
		}
		r := &running{Keeper: k, meter: meter.New(k.Locks), expiring: map[int64]bool{}, warned: map[string]idleWarning{}, why: map[string]string{}}
		r.meter.StatusFile = status
		err = r.keep()
		r.backUp(nil)
		r.meter.Close(time.Now())
		r.sending.Wait()
		// A command that took a lease just now may have seen the status file, and so started no keeper.
		if err != nil || !Has(k.Locks) {
			return err
		}
	}
}

// becomeOnlyKeeper opens a status file and then looks for another, as claims do. It returns nil if there is a keeper.
func (k Keeper) becomeOnlyKeeper() (*lockfile.StatusFile, error) {
	for k.Locks.LeaseKeepers() == 0 {
		status, err := k.Locks.OpenStatusFile(lockfile.Lease)
		if err != nil || k.Locks.LeaseKeepers() == 1 {
			return status, err
		}
		status.Close()
		time.Sleep(rand.N(50 * time.Millisecond))
	}
	return nil, nil
}

func (r *running) keep() error {
	var sample <-chan *devices.Snapshot
	began := time.Now()
	for tick := time.Tick(tickInterval); ; {
		switch err := r.followLocks(); {
		case errors.Is(err, errNotNeeded), err == nil && len(r.leases)+len(r.bookings) == 0:
			return nil
		case err != nil && time.Since(began) > longestFault && time.Since(r.scanned) > longestFault:
			return err
		}
		r.warnOfExpiry()
		if sample == nil && len(r.leases) > 0 && !time.Now().Before(r.nextSample) {
			sample = meter.Look(r.Locks)
		}
		select {
		case <-tick:
		case snapshot := <-sample:
			sample = nil
			r.sampled(snapshot)
		}
	}
}

func (r *running) sampled(snapshot *devices.Snapshot) {
	r.planSample()
	if snapshot != nil && r.followLocks() == nil {
		r.meter.Observe(snapshot)
		r.releaseIdle(snapshot)
	}
}

// planSample sets the time of the next sample. A short idle_release still gets several samples to rest on.
func (r *running) planSample() {
	pause := meter.Pause(time.Since(r.newest))
	if r.limits = r.Limits(); r.limits.IdleRelease > 0 {
		pause = min(pause, r.limits.IdleRelease/4)
	}
	r.nextSample = time.Now().Add(pause)
}

// followLocks reads the user's locks again if they may have changed.
func (r *running) followLocks() error {
	now, changed := time.Now(), r.Locks.Changed()
	expired := slices.ContainsFunc(r.leases, func(e lockfile.Entry) bool { return !now.Before(e.Until) })
	started := slices.ContainsFunc(r.bookings, func(e lockfile.Entry) bool { return now.UnixNano() >= e.Starts })
	// File times are coarse, so a change just before the last scan may hide a second one.
	settled := changed.Equal(r.changed) && r.scanned.Sub(changed) > tickInterval/10
	if settled && !expired && !started && now.Sub(r.scanned).Abs() < rescanInterval && r.meter.StatusFile.Exists() {
		return nil
	}
	entries, err := r.scan()
	if err != nil {
		return err
	}
	ended := now
	if !expired && changed.After(r.scanned) && changed.Before(now) {
		ended = changed
	}
	before, records := r.leases, []lockfile.Record{}
	r.leases, r.bookings = nil, nil
	for _, e := range entries {
		if e.UID != os.Geteuid() || !e.Granted {
			continue
		}
		switch {
		case e.Kind == lockfile.Booking:
			r.bookings = append(r.bookings, e)
		case e.Kind == lockfile.Lease:
			r.leases, records = append(r.leases, e), append(records, e.Record)
			if !slices.ContainsFunc(before, func(old lockfile.Entry) bool { return old.Since == e.Since }) {
				r.newest = now
				r.tellOfJobsInTheWay(e, entries)
			}
		case time.Unix(0, e.Since).After(r.scanned.Add(-tickInterval)): // a job may be over by the next sample
			for _, key := range e.Devices {
				r.meter.Used(key)
			}
		}
	}
	r.backUp(slices.Concat(r.leases, r.bookings))
	r.changed, r.scanned = changed, now
	if due := r.nextSample; r.newest.Equal(now) {
		if r.planSample(); len(before) > 0 && due.Before(r.nextSample) { // or constant renewals would put every sample off
			r.nextSample = due
		}
	}
	r.meter.Follow(records, ended)
	r.tellOfEnds(before)
	return nil
}

// scan reads the locks, after it has put back any that were deleted.
func (r *running) scan() ([]lockfile.Entry, error) {
	for {
		entries, err := r.Locks.Scan(lockfile.Hold, lockfile.Lease, lockfile.Booking)
		if r.meter.StatusFile.Exists() {
			return entries, err
		}
		if err := r.restore(); err != nil {
			return nil, err
		}
	}
}

// send runs the user's notify command, without waiting for it.
func (r *running) send(kind notify.Kind, lease lockfile.Entry, names []string, what string) {
	event, command := describe(kind, lease, names, what), r.Notify()
	r.sending.Go(func() {
		if err := notify.Send(context.Background(), command, event); err != nil {
			r.tell(err.Error() + "; its message was: " + event.Message)
		}
	})
}

// tell leaves a message for the user's next command.
func (r *running) tell(message string) {
	_ = r.Locks.Tell(os.Geteuid(), message) // there is nobody else to tell
}

// Has reports whether the user has a lease or a booking.
func Has(locks *lockfile.Dir) bool {
	leases, _ := locks.Scan(lockfile.Lease, lockfile.Booking) // whatever needs the locks reports their faults
	return slices.ContainsFunc(leases, func(e lockfile.Entry) bool { return e.Granted && e.UID == os.Geteuid() })
}

// Start starts the user's keeper, unless it runs.
func Start(locks *lockfile.Dir) error {
	if locks.LeaseKeepers() > 0 {
		return nil
	}
	cmd := self.Leases.Command(locks.Path())
	// With a job's marks, the keeper would count as part of that job.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "DEVTOP_CLAIM=") || strings.HasPrefix(variable, "DEVTOP_JOB_")
	})
	return self.Detach(cmd)
}
