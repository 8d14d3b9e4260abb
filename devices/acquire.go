package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/clock"
)

const (
	maxNoteBytes = 1024
	// A keeper releases a moment after its job ends, and a rival's pending claim may be withdrawn.
	holdGrace    = 250 * time.Millisecond
	pendingGrace = 2 * time.Second
	longestPause = 64 * time.Millisecond
)

// Request says what to lock. The zero value holds any one free GPU for as long as this process lives.
type Request struct {
	// Devices names devices as [System.Find] reads them. A named device is taken even if it is in use.
	Devices []string
	// Count is how many to take, all or nothing. The default is all those named, or else one.
	// If it is fewer than were named, they are chosen among those.
	Count int
	// Share claims that many bytes of each device instead of all of it.
	Share uint64
	// MinFree passes over devices with fewer bytes free.
	MinFree uint64
	// Lease makes the lock outlive the process and last that long, 7 days at most.
	// It renews the user's lease on the same devices.
	Lease time.Duration
	// TimeLimit tells the queue that the job will hold its devices for no longer than this, which lets
	// others see when their turn will come. It is the caller who ends the job.
	TimeLimit time.Duration
	// Wait joins the queue instead of failing with [ErrBusy], until the context ends.
	Wait bool
	// OnWait, if set, is told what is in the way whenever that is looked at again.
	OnWait func(*BusyError)
	// AllowCPU gives the CPU, with no lock, if it is named or the saved default, or there is no GPU.
	AllowCPU bool
	// Note (1 KiB at most) and Command are shown to other users. Command defaults to this program's name.
	Note, Command string
	// PID is the process that the lock is for, if not this one. With no devices named,
	// they are those that it already runs on.
	PID int
	// Unstarted says that process PID uses no device yet, so that devices are chosen for it as
	// they would be for this process.
	Unstarted bool

	adopts    bool
	wholeOnly bool // a Device cannot name a MIG instance
}

func (r Request) checked() (Request, error) {
	invalid := func(format string, args ...any) (Request, error) {
		return r, classified{ErrInvalid, fmt.Sprintf(format, args...)}
	}
	switch {
	case r.Count < 0 || r.PID < 0 || r.Lease < 0 || r.TimeLimit < 0:
		return invalid("a count, a PID, a lease or a time limit cannot be negative")
	case r.Lease > lockfile.MaxLease:
		return invalid("a lease lasts 7d at most: renew it before then")
	case len(r.Note) > maxNoteBytes:
		return invalid("the note is %d bytes long, and the limit is %d", len(r.Note), maxNoteBytes)
	}
	r.adopts = r.PID > 0 && !r.Unstarted
	if r.Lease == 0 {
		// Records are world-readable, so they never hold a command's arguments.
		r.PID, r.Command = cmp.Or(r.PID, os.Getpid()), text.Clip(filepath.Base(cmp.Or(r.Command, os.Args[0])), 255)
	}
	return r, nil
}

// Acquire chooses devices and locks them. It takes the user's leases first, then the saved default,
// then free devices by type and free memory, as close together as the topology allows.
// Inside a job that `devtop run` started, it hands out that job's devices.
// If there are not enough, the error is a [*BusyError].
func (s *System) Acquire(ctx context.Context, r Request) (*Lock, error) {
	r, err := r.checked()
	if err != nil {
		return nil, err
	}
	v, named, err := s.look(ctx, r)
	if err != nil {
		return nil, err
	}
	if lock, settled, err := s.withoutRecord(v, r, named); settled {
		return lock, err
	}
	w := waiter{system: s, ticket: time.Now().UnixNano(), seen: time.Now()}
	defer w.leave()
	for began, pause := time.Now(), 2*time.Millisecond; ; {
		a, err := v.plan(r, named, w.id(), w.ticket)
		if err != nil {
			return nil, err
		}
		switch {
		case a.turn.Open != nil:
			if lock, err := s.take(ctx, a); !errors.Is(err, errCollision) {
				w.served = err == nil
				return lock, err
			}
			fallthrough
		case !r.Wait && time.Since(began) < a.grace():
			err = clock.Sleep(ctx, rand.N(pause))
			pause = min(2*pause, longestPause)
		case !r.Wait || a.hopeless():
			return nil, a.refusal()
		default:
			err, pause = w.wait(ctx, a), 2*time.Millisecond
		}
		if err == nil {
			v, named, err = s.lookAgain(ctx, a, named)
		}
		if err != nil && r.Wait && ctx.Err() != nil {
			return nil, fmt.Errorf("%w while waiting: %w", context.Cause(ctx), a.refusal())
		} else if err != nil {
			return nil, err
		}
	}
}

// lookAgain reads the locks, and the devices too unless the locks alone rule them all out.
func (s *System) lookAgain(ctx context.Context, a *attempt, named []int) (*survey, []int, error) {
	v := s.judge(a.readings)
	unlocked := func(slot int) bool { return len(v.machine.Conflicts(a.claimLike(), slot)) == 0 }
	if v.locksErr == nil && len(a.want.Slots) == len(a.pool) && !slices.ContainsFunc(a.pool, unlocked) {
		return v, named, nil
	}
	return s.look(ctx, a.request)
}

// grace is how long to keep trying before calling the machine busy.
func (a *attempt) grace() time.Duration {
	blockers := a.blockers()
	switch {
	case a.hopeless():
		return 0
	case slices.ContainsFunc(blockers, func(c queue.Claim) bool { return !c.Granted }):
		return pendingGrace
	case len(a.turn.Behind) > 0 || slices.ContainsFunc(blockers, func(c queue.Claim) bool { return !c.Lease }):
		return holdGrace
	}
	return 0
}

// take publishes a claim, then looks for conflicts, and withdraws it if there are any.
func (s *System) take(ctx context.Context, a *attempt) (*Lock, error) {
	slots, r := s.pick(ctx, a), a.request
	record := a.record(lockfile.Hold, slots, r)
	renewed := a.ownLeases(slots)
	if r.Lease > 0 {
		record.Kind, record.Expires = lockfile.Lease, record.Since+int64(r.Lease)
		for _, old := range renewed {
			record.Note = cmp.Or(record.Note, old.Note)
		}
	}
	handle, err := s.locks.Publish(record)
	if err != nil {
		return nil, err
	}
	if err = s.verify(a.survey, handle.ID, slots); err == nil {
		err = handle.Grant()
	}
	if err != nil {
		return nil, errors.Join(err, handle.Release())
	}

	entry := lockfile.Entry{Record: handle.Record, UID: s.uid, Granted: true, Until: time.Unix(0, record.Expires)}
	lock := &Lock{Choice: s.choice(a.survey, slots), Claim: a.claim(entry), system: s}
	lock.Warnings = a.warnings(slots)
	if r.Lease == 0 {
		lock.Variables[claimVariable] = handle.ID
		lock.hold(handle)
		return lock, nil
	}
	// Only leases granted before this one began are replaced, so two renewals never end each other.
	for _, old := range renewed {
		if _, err := s.shrink(a.survey, old, slots); err != nil {
			lock.Warnings = append(lock.Warnings, "your earlier lease stays until it expires: "+err.Error())
		}
	}
	return lock, handle.Close()
}
