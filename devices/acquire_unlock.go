package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/naming"
)

// A keeper looks once a second whether its hold is to end.
const keeperTimeout, keeperPoll = 10 * time.Second, 20 * time.Millisecond

// Unlock ends the user's leases on the named devices, or all of them if none is named, and returns
// what ended. A lease on several devices keeps the others. A name may also be an id from
// `devtop queue`. A hold that was taken for a running process, with [Request.PID], ends if its id
// or all its devices are named. Other holds end only with their process.
// A booking that has not started is cancelled only by its id.
func (s *System) Unlock(ctx context.Context, names ...string) ([]Claim, error) {
	return s.unlock(ctx, names, unlocker{
		owner:    s.uid,
		announce: func(*machineState, lockfile.Entry, []int) {},
	})
}

// unlocker is whose locks a caller ends, and what it does just before it takes slots out of one.
type unlocker struct {
	owner    int // a uid, or lockfile.Everyone
	announce func(v *machineState, e lockfile.Entry, slots []int)
}

func (u unlocker) mayEnd(e lockfile.Entry) bool {
	return u.owner == lockfile.Everyone || u.owner == e.UID
}

// withRestored reads the locks again, once the keepers have put back any that were deleted.
func (s *System) withRestored(ctx context.Context, v *machineState, u unlocker) (*machineState, error) {
	err := s.locks.AwaitRestored(ctx, u.owner, func() ([]lockfile.Entry, error) {
		v = s.buildState(v.readings)
		return v.front.Entries, v.locksErr
	})
	return v, err
}

func (s *System) unlock(ctx context.Context, names []string, u unlocker) ([]Claim, error) {
	deviceNames := slices.DeleteFunc(slices.Clone(names), lockfile.IsShortID)
	v, slots, err := s.readFor(ctx, Request{Devices: deviceNames})
	if err != nil {
		return nil, err
	}
	v, missing := s.withRestored(ctx, v, u)
	if missing != nil && !errors.Is(missing, lockfile.ErrNotRestored) { // a stopped keeper spares none of the locks that are there
		return nil, missing
	}
	named, err := v.locksWithIDs(names, u.mayEnd)
	if err != nil {
		return nil, cmp.Or(missing, err)
	}
	var ended []Claim
	if len(names) == 0 || len(deviceNames) > 0 {
		if ended, err = s.endLeases(ctx, v, slots, u); err != nil {
			return ended, err
		}
	}
	for _, c := range v.machine.Claims {
		e := v.records[c.ID]
		adopted := !c.Lease && c.Granted && e.Adopted && u.mayEnd(e)
		if adopted && len(slots) > 0 && len(c.Slots) > 0 && isSubset(c.Slots, slots) && !slices.Contains(named, c.ID) {
			named = append(named, c.ID)
		}
	}
	for _, id := range named {
		u.announce(v, v.records[id], nil)
		if err := s.end(ctx, v, v.records[id], u); err != nil {
			return ended, err
		}
		ended = append(ended, v.claims[id])
	}
	return ended, missing
}

// locksWithIDs returns the full id for each name that is a short id, if Unlock can end that lock.
func (v *machineState) locksWithIDs(names []string, mayEnd func(lockfile.Entry) bool) (ids []string, err error) {
	for _, name := range names {
		if !lockfile.IsShortID(name) {
			continue
		}
		var e lockfile.Entry
		for _, c := range v.machine.All() {
			if c.Granted && v.records[c.ID].HasID(name) {
				e = v.records[c.ID]
			}
		}
		switch c := v.claim(e); {
		case e.ID == "":
			return nil, classified{ErrNotFound, "no lock has the id " + name + "; see devtop queue"}
		case !mayEnd(e):
			return nil, classified{os.ErrPermission, fmt.Sprintf("%s is %s's %s; only they can end it, or root with --force", name, c.User, c.Kind)}
		case e.Kind == lockfile.Hold && !e.Adopted:
			return nil, fmt.Errorf("%s is the hold of process %d, and is freed when that ends", name, e.PID)
		case !slices.Contains(ids, e.ID):
			ids = append(ids, e.ID)
		}
	}
	return ids, nil
}

// endLeases takes the slots, or for nil everything, out of the leases that may be ended.
func (s *System) endLeases(ctx context.Context, v *machineState, slots []int, u unlocker) (ended []Claim, err error) {
	for err = ctx.Err(); err == nil; err = cmp.Or(err, ctx.Err()) {
		raced := false
		for _, lease := range v.leases(slots) {
			if !u.mayEnd(lease) {
				continue
			}
			u.announce(v, lease, slots)
			part, err := s.shrink(v, lease, slots)
			if err != nil {
				return ended, err
			}
			if raced = raced || part.Devices == nil; part.Devices != nil {
				ended = append(ended, part)
			}
		}
		if !raced {
			return ended, nil
		}
		v, err = s.withRestored(ctx, v, u)
	}
	return ended, err
}

// end ends a whole lease or booking, or has an adopted hold's keeper release it.
func (s *System) end(ctx context.Context, v *machineState, e lockfile.Entry, u unlocker) error {
	if e.Kind != lockfile.Hold {
		if done, err := s.locks.End(e); done || err != nil {
			return err
		}
		return s.endLease(ctx, u.owner, e.ID) // its file has gone since the scan
	}
	err := s.locks.AskToEnd(e)
	for asked := time.Now(); err == nil && s.locks.Alive(e); err = clock.Sleep(ctx, keeperPoll) {
		if time.Since(asked) > keeperTimeout {
			return fmt.Errorf("the hold on %s will end when its keeper, which may be stopped, runs again", naming.FormatList(v.claim(e).Devices))
		}
	}
	return err
}
