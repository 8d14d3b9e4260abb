package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Order is a submission before it is checked and stored.
type Order struct {
	// Submission lacks its Env, its After and the masks of its Want.
	store.Submission
	Commands []store.Command
	Env      mask.Env
	// After names jobs as people type them.
	After []string
	// Selection stands for the user's default and exclusions: it differs when they do.
	Selection string
	// Notes are for the user, once the jobs are queued.
	Notes []string
	// Live saves no code.
	Live bool

	// save saves the code that was found. from has the job of each command, if it was made from older jobs.
	save func() (code.Saved, error)
	from []int
	// A retry can part one submission into several orders. Then this order's jobs follow so many of
	// that submission's, of which the first aboveWait are above a wait line.
	follows, aboveWait int
}

// jobEnv returns the environment to store for jobs that are submitted with env.
func jobEnv(env mask.Env) mask.Env {
	env = code.WithoutHook(launch.Outside(env))
	if _, set := env["PYTHONUNBUFFERED"]; !set {
		env["PYTHONUNBUFFERED"] = "1" // or a log would stay empty for hours
	}
	return env
}

// Submit queues all of an order's jobs or none, and returns their ids.
func (j *Jobs) Submit(ctx context.Context, o Order) (ids []int, err error) {
	if j.store.Dir == "" {
		return nil, errNoHome
	}
	o.Env = jobEnv(o.Env)
	if err := j.findCode(ctx, &o); err != nil {
		return nil, fmt.Errorf("nothing was queued: %w", err)
	}
	queue := func(w *store.Writer) (err error) {
		ids, err = j.queue(ctx, w, &o)
		return err
	}
	if j.slurm != nil {
		o.Env = slurm.Outside(o.Env)
		err = j.read(nil, func([]*store.Entry) error { return j.locked(queue) })
		return ids, err
	}
	check, err := j.checkNew(ctx, &o)
	if err != nil {
		return nil, err
	}
	o.Want, o.Notes = check.Want, slices.Concat(o.Notes, check.Warnings)
	if err := j.lockedUnread(string(o.Want.Locks), queue); err != nil {
		return nil, err
	}
	if check.isNew {
		_ = store.WriteNote(j.host.Channel, checkedNote, check) // without it, the next submit checks again
	}
	if !j.host.Channel.Runner().HasReader() {
		if warning := account.ThisLogin().LogoutWarning(); warning != "" {
			j.warn(warning)
		}
	}
	if err := j.wake(); err != nil {
		j.warn(err.Error() + "; the jobs are queued, and devtop jobs will try again")
	}
	return ids, nil
}

// Check refuses an order that [Jobs.Submit] would refuse for its devices, or for what it comes after.
func (j *Jobs) Check(ctx context.Context, o Order) error {
	if len(o.After) > 0 {
		if err := j.read(o.After, func([]*store.Entry) error { return nil }); err != nil {
			return fmt.Errorf("--after: %w", err)
		}
	}
	if o.Env = jobEnv(o.Env); j.slurm == nil {
		if _, err := j.checkNew(ctx, &o); err != nil {
			return err
		}
	}
	j.warnOf(o.Notes)
	return nil
}

func (j *Jobs) checkNew(ctx context.Context, o *Order) (checked, error) {
	systems := runner.Systems{Open: j.host.Open}
	defer systems.Close()
	o.Want.Masks = masksIn(o.Env)
	return j.check(ctx, &systems, o)
}

func (j *Jobs) warnOf(warnings []string) {
	for _, warning := range warnings {
		j.warn(warning)
	}
}

// lockedUnread is locked for a submit on this host, which makes the store and need not read the journal.
func (j *Jobs) lockedUnread(locks string, queue func(*store.Writer) error) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.host.Channel.Create(locks); err != nil {
		return notQueued(nil, err)
	}
	w, err := j.store.Write()
	if err != nil {
		return notQueued(nil, err)
	}
	defer w.Close()
	if err := j.replaceUnfitRunner(); err != nil {
		return notQueued(nil, err)
	}
	return queue(w)
}

// notQueued adds to a fault which jobs were queued before it.
func notQueued(queued []int, err error) error {
	switch {
	case len(queued) > 0:
		return fmt.Errorf("queued only %s: %w", job.Named(queued), err)
	case errors.Is(err, devices.ErrInvalid):
		return err
	}
	return fmt.Errorf("nothing was queued: %w", err)
}

// replaceUnfitRunner ends a runner that is too old, or that cannot give jobs what this process has.
// Only root could lift a limit, so the runner must be started by the less restricted of the two.
func (j *Jobs) replaceUnfitRunner() error {
	c, own := j.host.Channel, launch.OwnAllowance()
	status, alive := runner.Ask(c)
	if !alive || status.IsOlder() {
		return runner.RetireOlder(c)
	}
	lacking := status.Allowance.Lacks(own)
	if lacking == nil {
		return nil
	}
	if own.Lacks(status.Allowance) != nil {
		if err := j.index.Refresh(); err != nil {
			return err
		}
		if j.index.Has(job.Queued, job.Paused) {
			j.warn("these jobs will run without your " + strings.Join(lacking, ", ") + ", as your queued ones need a runner with other limits")
			return nil
		}
	}
	if err := runner.Retire(c); err != nil {
		return err
	}
	return j.wake() // at once, or a supervisor would start one like the old
}

// queue gives the orders' jobs new ids, and returns those. On this host it queues all or none.
// Slurm gets one order after the other, since a later one may come after an earlier.
func (j *Jobs) queue(ctx context.Context, w *store.Writer, orders ...*Order) (ids []int, err error) {
	count := 0
	for _, o := range orders {
		if err := j.complete(w, o); err != nil {
			return nil, notQueued(nil, err)
		}
		count += len(o.Commands)
	}
	first, err := w.Reserve(count, j.lastIDElsewhere())
	if err != nil {
		return nil, notQueued(nil, err)
	}
	var lines store.Lines
	var notes []string
	for _, o := range orders {
		if start := first - o.follows; o.follows > 0 {
			if o.Group = cmp.Or(o.Group, start); o.aboveWait > 0 {
				o.Submission.After = append(o.Submission.After, [2]int{start, start + o.aboveWait - 1})
			}
		}
		var retried store.Lines
		for i, id := range o.from {
			retried.Retried(id, first+i)
		}
		if notes = append(notes, o.Notes...); j.slurm == nil {
			lines.Submit(first, o.Submission, o.Commands)
			lines.Add(retried)
		} else if warnings, err := j.slurm.Submit(ctx, w, j.index, first, o.Submission, o.Commands, retried); err != nil {
			return nil, notQueued(ids, err)
		} else {
			notes = append(notes, warnings...)
		}
		for range o.Commands {
			ids, first = append(ids, first), first+1
		}
	}
	if err := w.Append(lines); err != nil {
		return nil, notQueued(nil, err)
	}
	j.warnOf(slices.Compact(notes))
	return ids, nil
}

// complete saves an order's code and environment, and finds the jobs that it comes after.
func (j *Jobs) complete(w *store.Writer, o *Order) (err error) {
	for _, id := range o.from {
		if e := j.index.Find(id); e == nil || e.Latest() != e {
			return fmt.Errorf("another command has just retried or deleted job %d", id)
		}
	}
	var after []*store.Entry
	if len(o.After) > 0 {
		if err := j.index.Refresh(); err != nil {
			return err
		} else if after, err = j.index.Select(o.After); err != nil {
			return fmt.Errorf("--after: %w", err)
		}
	}
	for _, ids := range o.Submission.After { // a retry's, without those that have been cleaned away since
		after = append(after, j.index.Range(ids[0], ids[1])...)
	}
	o.Submission.After = store.Ranges(store.Ordered(after))
	if err := o.saveCode(); err != nil {
		return err
	}
	o.Submission.Env, err = w.SaveEnv(o.Env.List())
	return err
}

// lastIDElsewhere keeps a host's jobs and a cluster's from sharing an id, so that a command can tell which is meant.
func (j *Jobs) lastIDElsewhere() (above int) {
	others := storesDir
	var renamed []store.Channel
	if j.slurm == nil {
		others = onslurm.StoresDir
		renamed, _ = OtherHosts(j.stateDir())
	}
	dirs, _ := filepath.Glob(filepath.Join(j.stateDir(), others, "*"))
	for _, c := range renamed {
		dirs = append(dirs, string(c))
	}
	for _, dir := range dirs {
		last, _ := store.Store{Dir: dir}.LastID() // a store that cannot be read shows no job either
		above = max(above, last)
	}
	return above
}
