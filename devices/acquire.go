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

	// A request that does not wait still tries for a moment: a keeper releases just after its job
	// ends, and a rival's pending claim may be withdrawn.
	holdGrace    = 250 * time.Millisecond
	pendingGrace = 2 * time.Second
	// A keeper restores a deleted record within a second.
	deletedGrace = 3 * time.Second
	// A request that is to wait outlasts a fault this long before it has a place in the queue,
	// and any fault once it has one.
	faultGrace = 5 * time.Second

	firstBackOff, longestBackOff = 2 * time.Millisecond, 64 * time.Millisecond
)

// Request says what to lock. The zero value holds any one free GPU for as long as this process lives.
type Request struct {
	// Devices names devices as [System.Find] reads them. A named device is taken even if it is in use.
	Devices []string
	// Count is how many to take, all or nothing. The default is all those named, or else one.
	// If it is fewer than were named, they are chosen among those.
	Count int
	// Share claims that many bytes of each device instead of all of it. They must be free, and not
	// promised to another share. The lock's variables tell them to the frameworks that take a limit.
	Share uint64
	// UsualShare stands in for a Share of zero in a hold of one device. It sets no framework's limit.
	UsualShare uint64
	// Whole takes whole devices, in spite of UsualShare or the share of a lease that it renews.
	Whole bool
	// Model passes over devices whose name lacks this text. Case, spaces and punctuation do not matter.
	Model string
	// MinFree passes over devices with fewer bytes free.
	MinFree uint64
	// Lease makes the lock outlive the process and last that long, 7 days at most.
	// It renews the user's lease on the same devices.
	Lease time.Duration
	// From books the lease for a later start, at most 14 days ahead. From then on it is a lease.
	// A booking takes whole devices, and does not wait.
	From time.Time
	// TimeLimit tells the queue that the job will hold its devices for no longer than this, which lets
	// others see when their turn will come. It is the caller who ends the job.
	TimeLimit time.Duration
	// Likely is how long a job with no TimeLimit will probably run. It passes over devices that are
	// booked from sooner than that.
	Likely time.Duration
	// OnlyFree passes over a device that is in use even if it is named, or the user's own lease.
	// That suits a job whose start nobody watches. A share needs only room there.
	OnlyFree bool
	// Supervised says that the caller ends the job at its claim's Ends. With no TimeLimit, it then gets the machine's longest.
	Supervised bool
	// Wait joins the queue instead of failing with [ErrBusy], until the context ends. A request in the
	// queue outlasts faults of the lock directory, the saved selection and the drivers.
	Wait bool
	// OnWait, if set, is told what is in the way whenever that is looked at again.
	OnWait func(*BusyError) `json:"-"`
	// Behind, if set, returns how many more jobs the caller will ask these devices for. Others see that in the queue.
	Behind func() int `json:"-"`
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

	adopts     bool
	heldBefore []string // the ids of the holds that the adopted process had when the request began
	usual      bool     // Share is UsualShare
	wholeOnly  bool     // a Device cannot name a MIG instance
}

func (r Request) checked() (Request, error) {
	switch {
	case r.Count < 0 || r.PID < 0 || r.Lease < 0 || r.TimeLimit < 0 || r.Likely < 0:
		return r, invalid("a count, a PID, a lease or a time limit cannot be negative")
	case r.Lease > lockfile.MaxLease:
		return r, invalid("a lease lasts 7d at most: renew it before then")
	case r.books() && (r.Lease == 0 || r.Share > 0 || r.MinFree > 0 || r.PID > 0 || r.Wait):
		return r, invalid("a booking is a lease of whole devices: it cannot wait, share, ask for free memory or follow a process")
	case r.Whole && r.Share > 0:
		return r, invalid("a request cannot be for both a share and whole devices")
	case r.Model != "" && plainModel(r.Model) == "":
		return r, invalid("a model has letters or digits, as in h100")
	case len(r.Note) > maxNoteBytes:
		return r, invalid("the note is %d bytes long, and the limit is %d", len(r.Note), maxNoteBytes)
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
	t := &acquirer{system: s, request: r}
	if t.readDevices(ctx); t.readErr != nil {
		return nil, t.readErr
	}
	if lock := t.allowForOwnLocks(); lock != nil {
		return lock, nil
	}
	t.began = time.Now()
	defer t.leaveQueue()
	for {
		lock, err := t.try(ctx)
		if err == nil {
			s.lastGrant.Store(time.Now().UnixNano())
			return lock, nil
		}
		if err = t.pause(ctx, err); err != nil {
			return nil, t.explain(ctx, err)
		}
		if t.wasCancelled() {
			return nil, ErrCancelled
		}
		if t.readLocks(); t.hasTwin() { // what is left to take has changed
			t.withdraw()
			return s.Acquire(ctx, r)
		}
	}
}

// acquirer is one call of Acquire. It tries, pauses and reads the locks again until it has a lock.
type acquirer struct {
	system  *System
	request Request
	began   time.Time // also its ticket in the queue

	view             // what it knows of the machine
	waiter           // its place in the queue
	attempt *attempt // its latest plan

	backOff time.Duration
	// trouble is what has kept it from planning or from a grant ever since troubleSince.
	trouble      error
	troubleSince time.Time
}

var (
	errNotYet     = errors.New("it is not the request's turn")
	errImpossible = errors.New("no amount of waiting would serve the request")
	errCollision  = errors.New("another claim got there first")
)

// settled is an error that trying again cannot change.
type settled struct{ error }

// try plans, and takes the devices if it is the request's turn.
func (t *acquirer) try(ctx context.Context) (*Lock, error) {
	if t.readErr == nil && !t.hasQueued() {
		if lock, err := t.system.withoutRecord(t.state, t.request, t.named); err != nil {
			return nil, settled{err}
		} else if lock != nil {
			return lock, nil
		}
	}
	err := t.plan()
	if !t.fresh && t.needsReadings(err) {
		t.readDevices(ctx)
		err = t.plan()
	}
	switch a := t.attempt; {
	case err != nil:
		return nil, err
	case a.turn.Open == nil && a.impossible():
		return nil, errImpossible
	case a.turn.Open == nil:
		return nil, errNotYet
	}
	var waited time.Duration
	if t.hasQueued() {
		waited = time.Since(t.began)
	}
	lock, err := t.system.take(ctx, t.attempt, t.lastID, waited)
	t.served = err == nil
	return lock, err
}

func (t *acquirer) plan() error {
	if t.readErr != nil {
		return t.readErr
	}
	a, err := t.state.plan(t.request, t.named, t.id(), t.began.UnixNano())
	if err == nil {
		t.attempt = a
	}
	return err
}

// pause returns nil when it is worth trying again after why, or else the error to give up with.
func (t *acquirer) pause(ctx context.Context, why error) error {
	if final, ok := errors.AsType[settled](why); ok {
		return final.error
	}
	if errors.Is(why, errNotYet) && t.request.Wait {
		isNew := !t.hasQueued()
		if why = t.enterQueue(); why == nil {
			t.trouble, t.backOff = nil, 0
			if isNew { // only a scan after it has published shows those that joined with it
				return nil
			}
			return t.waitForTurn(ctx)
		}
	}
	lasted := t.noteTrouble(why)
	switch {
	case errors.Is(why, errCollision),
		errors.Is(why, lockfile.ErrDeleted) && lasted < deletedGrace,
		errors.Is(why, errNotYet) && time.Since(t.began) < t.attempt.grace():
		t.backOff = min(max(2*t.backOff, firstBackOff), longestBackOff)
		return clock.Sleep(ctx, rand.N(t.backOff))
	case errors.Is(why, errNotYet), errors.Is(why, errImpossible) && (!t.hasQueued() || lasted > faultGrace):
		return t.attempt.refusal()
	case !t.request.Wait, ctx.Err() != nil, errors.Is(why, ErrClosed), errors.Is(why, ErrBusy),
		!t.hasQueued() && (errors.Is(why, ErrInvalid) || lasted > faultGrace):
		return why
	}
	return t.waitOutFault(ctx, lasted)
}

// noteTrouble returns for how long the request has had trouble of this kind.
func (t *acquirer) noteTrouble(why error) time.Duration {
	for _, kind := range []error{errCollision, errNotYet, errImpossible, lockfile.ErrDeleted} {
		if errors.Is(why, kind) != errors.Is(t.trouble, kind) {
			t.trouble = nil
		}
	}
	if t.trouble == nil {
		t.troubleSince = time.Now()
	}
	t.trouble = why
	return time.Since(t.troubleSince)
}

// explain adds what was in the way to the error of a wait that the context ended.
func (t *acquirer) explain(ctx context.Context, err error) error {
	if ctx.Err() == nil || t.told == nil {
		return err
	}
	return fmt.Errorf("%w while waiting: %w", context.Cause(ctx), t.told)
}

// grace is how long to keep trying before calling the machine busy.
func (a *attempt) grace() time.Duration {
	blockers := a.claimsAtLimit()
	for _, slot := range a.want.Slots {
		blockers = append(blockers, a.machine.Conflicts(a.claimLike(), slot)...)
	}
	for _, slot := range a.pool {
		blockers = append(blockers, a.machine.InTheWay(a.claimInTime(), a.request.books(), slot)...)
	}
	switch {
	case slices.ContainsFunc(blockers, func(c queue.Claim) bool { return !c.Granted }):
		return pendingGrace
	case len(a.turn.Behind) > 0 || slices.ContainsFunc(blockers, func(c queue.Claim) bool { return !c.Lease }):
		return holdGrace
	}
	return 0
}
