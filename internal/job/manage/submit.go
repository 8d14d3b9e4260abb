package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	checkedNote = "checked"
	// checkLifetime spares a loop of submits the opening of the driver, which can take seconds.
	checkLifetime = time.Minute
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

	snapshot *code.Snapshot
}

// JobEnv returns the environment to store for jobs that are submitted with env.
func JobEnv(env mask.Env) mask.Env {
	env = code.WithoutHook(launch.Outside(env))
	if _, set := env["PYTHONUNBUFFERED"]; !set {
		env["PYTHONUNBUFFERED"] = "1" // or a log would stay empty for hours
	}
	return env
}

// Submit queues all of an order's jobs or none, and returns their ids.
func (j *Jobs) Submit(ctx context.Context, o Order) ([]int, error) {
	if j.store.Dir == "" {
		return nil, errNoHome
	}
	if err := j.scanOrder(ctx, &o); err != nil {
		return nil, fmt.Errorf("nothing was queued: %w", err)
	}
	if j.slurm != nil {
		return j.submitToSlurm(ctx, o)
	}
	env := JobEnv(o.Env).List()
	o.Want.Masks = masksIn(env)
	check, err := j.check(ctx, o)
	if err != nil {
		return nil, err
	}
	o.Want = check.Want
	first, err := j.add(o, env)
	if errors.Is(err, devices.ErrInvalid) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("nothing was queued: %w", err)
	}
	if check.isNew {
		_ = channel.WriteNote(j.setting.Channel, checkedNote, check) // without it, the next submit checks again
	}
	j.warnOf(slices.Concat(o.Notes, check.Warnings))
	if !j.setting.Channel.Runner().HasReader() {
		if warning := account.ThisLogin().LogoutWarning(); warning != "" {
			j.warn(warning)
		}
	}
	if err := j.wake(); err != nil {
		j.warn(err.Error() + "; the jobs are queued, and devtop jobs will try again")
	}
	return consecutive(first, len(o.Commands)), nil
}

// Check refuses an order that [Jobs.Submit] would refuse for its devices, or for what it comes after.
func (j *Jobs) Check(ctx context.Context, o Order) error {
	if len(o.After) > 0 {
		if err := j.read(func(index *store.Index) error { _, err := index.Select(o.After); return err }); err != nil {
			return fmt.Errorf("--after: %w", err)
		}
	}
	if j.slurm == nil {
		o.Want.Masks = masksIn(JobEnv(o.Env).List())
		if _, err := j.check(ctx, o); err != nil {
			return err
		}
	}
	j.warnOf(o.Notes)
	return nil
}

func (j *Jobs) warnOf(warnings []string) {
	for _, warning := range warnings {
		j.warn(warning)
	}
}

func (j *Jobs) add(o Order, env []string) (first int, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.setting.Channel.Create(string(o.Want.Locks)); err != nil {
		return 0, err
	}
	w, err := j.store.Write()
	if err != nil {
		return 0, err
	}
	defer w.Close()
	if err := j.replaceUnfitRunner(); err != nil {
		return 0, err
	}
	if first, err = j.prepare(w, &o, env); err != nil {
		return 0, err
	}
	var lines store.Lines
	lines.Submit(first, o.Submission, o.Commands)
	return first, w.Append(lines)
}

// replaceUnfitRunner ends a runner that is too old, or that cannot give jobs what this process has.
// Only root could lift a limit, so the runner must be started by the less restricted of the two.
func (j *Jobs) replaceUnfitRunner() error {
	c, own := j.setting.Channel, launch.OwnAllowance()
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
		if slices.ContainsFunc(j.index.Unfinished(), func(e *store.Entry) bool { return e.State.Waits() }) {
			j.warn("these jobs will run without your " + strings.Join(lacking, ", ") + ", as your queued ones need a runner with other limits")
			return nil
		}
	}
	if err := runner.Retire(c); err != nil {
		return err
	}
	return j.wake() // at once, or a supervisor would start one like the old
}

// prepare completes an order's submission, and returns the first id for its jobs.
func (j *Jobs) prepare(w *store.Writer, o *Order, env []string) (first int, err error) {
	if len(o.After) > 0 {
		if err := j.index.Refresh(); err != nil {
			return 0, err
		}
		after, err := j.index.Select(o.After)
		if err != nil {
			return 0, fmt.Errorf("--after: %w", err)
		}
		o.Submission.After = store.Ranges(after)
	}
	if o.Code, err = j.saveCode(o.snapshot); err != nil {
		return 0, err
	}
	if first, err = j.reserve(w, len(o.Commands)); err != nil {
		return 0, err
	}
	o.Submission.Env, err = w.SaveEnv(env)
	return first, err
}

func consecutive(first, count int) []int {
	ids := make([]int, count)
	for i := range ids {
		ids[i] = first + i
	}
	return ids
}

func masksIn(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return !boundsDevices(variable) })
}

// boundsDevices is true for the masks, and for the vendors' variables that change what they mean.
// The frameworks' limits are among them, since a share must not replace the user's own.
func boundsDevices(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains(mask.Variables(), name) || slices.Contains(mask.MemoryVariables(), name) || strings.HasPrefix(name, "ZE_") ||
		name == "CUDA_DEVICE_ORDER" || name == "CUDA_MPS_PIPE_DIRECTORY" || name == "NVIDIA_VISIBLE_DEVICES"
}

// checked is a want that this machine was found able to serve.
type checked struct {
	Asked store.Want `json:"asked"`
	// Context is the rest of what the answer depended on.
	Context  string     `json:"context"`
	Time     time.Time  `json:"time"`
	Want     store.Want `json:"want"`
	Warnings []string   `json:"warnings"`

	isNew bool // not from the note
}

// check refuses a want that no waiting would serve. It settles whether the jobs are for the CPU,
// so that a driver which fails later does not send them there.
func (j *Jobs) check(ctx context.Context, o Order) (checked, error) {
	c := checked{Asked: o.Want, Context: o.Selection + o.Note + o.TimeLimit.String(), Time: time.Now(), Want: o.Want, isNew: true}
	if last := channel.ReadNote[checked](j.setting.Channel, checkedNote); last.Asked.Equal(c.Asked) && last.Context == c.Context && time.Since(last.Time).Abs() < checkLifetime {
		return last, nil
	}
	system := j.setting.Open(o.Want.Options()...)
	defer system.Close()
	request := o.Want.Request()
	request.AllowCPU, request.Note = true, o.Note
	request.TimeLimit = o.TimeLimit
	choice, err := system.Choose(ctx, request)
	if busy, ok := errors.AsType[*devices.BusyError](err); err != nil && (!ok || busy.Impossible) {
		return c, err
	}
	if c.Want.CPU = len(choice.Devices) == 1 && choice.Devices[0].Device().IsCPU(); c.Want.CPU {
		c.Warnings = choice.Warnings
	} else if len(o.Want.Devices) > 0 {
		named, err := system.Find(ctx, o.Want.Devices...)
		if err != nil {
			return c, err
		}
		c.Want.Devices = nil
		for _, d := range named {
			c.Want.Devices = append(c.Want.Devices, d.ID)
		}
	}
	return c, nil
}
