package local

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"syscall"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/machine"
)

// Submit implements [machine.Service].
func (m *Machine) Submit(ctx context.Context, r machine.SubmitRequest) ([]int, error) {
	jobs, order, err := m.place(r)
	if err != nil {
		return nil, err
	}
	return jobs.Submit(ctx, order)
}

// Preview implements [machine.Service].
func (m *Machine) Preview(ctx context.Context, r machine.SubmitRequest) (commands []string, err error) {
	jobs, order, err := m.place(r)
	if err != nil {
		return nil, err
	}
	for _, c := range order.Commands {
		commands = append(commands, c.String())
	}
	return commands, jobs.Check(ctx, order)
}

// place returns a request's order, and where it goes.
func (m *Machine) place(r machine.SubmitRequest) (_ *manage.Jobs, order manage.Order, err error) {
	m.ShowNotices()
	if r.Slurm {
		if m.Demo {
			return nil, order, machine.Invalidf("the demo cannot run jobs on its simulated Slurm: leave out --slurm")
		}
		sbatch, err := slurmFlags(r)
		if err == nil {
			order, err = m.order(r)
		}
		order.Slurm, order.Want = &store.Slurm{Flags: sbatch}, store.Want{Count: r.Count, CPU: namesCPU(r.Devices)}
		return m.jobsOnSlurm(), order, err
	}
	if err := refuseSrun(store.Strings(r.Args), "use submit --slurm"); err != nil {
		return nil, order, err
	}
	if manage.InSlurmJob() {
		return nil, order, machine.Invalidf("this is Slurm job %s, and submitted jobs would die with it: use submit --slurm, or devtop run --wait", os.Getenv("SLURM_JOB_ID"))
	}
	order, err = m.order(r)
	order.Allowance = new(launch.OwnAllowance())
	return m.jobsHere(), order, err
}

func namesCPU(named []string) bool {
	return len(named) == 1 && strings.EqualFold(strings.TrimSpace(named[0]), "cpu")
}

// slurmFlags returns a request's flags for sbatch, and refuses what Slurm cannot do.
func slurmFlags(r machine.SubmitRequest) ([]string, error) {
	if r.Share > 0 || r.MinFree > 0 || r.Model != "" || r.Timeout > 0 || len(r.Devices) > 0 && !namesCPU(r.Devices) {
		return nil, machine.Invalidf("Slurm chooses the GPUs and the time, so --slurm takes no --share, --min-free, --model or --timeout, and no -d but -d cpu; " +
			"for a kind of GPU, try --sbatch '--gres=gpu:h100:1'")
	}
	if r.MaxFailures > 0 {
		return nil, machine.Invalidf("nothing of devtop's stays on a login node to count failures: leave out --max-failures, and use devtop pause")
	}
	return onslurm.ParseFlags(r.Sbatch)
}

// order gathers all that the jobs take from this process.
func (m *Machine) order(r machine.SubmitRequest) (o manage.Order, err error) {
	directory, err := os.Getwd()
	if err != nil {
		return o, machine.Invalidf("the current directory is gone, so a job could not start in it: %v", err)
	}
	plan, err := expand(r)
	if err != nil {
		return o, err
	}
	o.Commands, o.Notes = plan.Commands, plan.Notes
	if err := setEnviron(r.RunRequest); err != nil {
		return o, err
	}
	umask := syscall.Umask(0o077)
	syscall.Umask(umask)
	o.Submission = store.Submission{
		Name: r.Name, Note: r.Note, Directory: store.Raw(directory), Umask: umask, Threads: r.Threads,
		MaxParallel: r.MaxParallel, MaxFailures: r.MaxFailures, Retries: r.Retries, TimeLimit: r.TimeLimit, Grace: r.Grace, Timeout: r.Timeout,
		Want: store.WantOf(r.Request, m.Locks().Path()), File: plan.File, Patterns: plan.Patterns,
	}
	mine, everyones := m.Selections()
	own, _ := mine.Load() // the check of the request reports a damaged file
	shared, _ := everyones.Load()
	saved, err := json.Marshal([]selection.Saved{own, shared})
	o.Env, o.After = Inherited(), r.After
	o.Selection, o.Live = string(saved), r.Live
	return o, err
}

// expand returns a request's jobs. Only programs that need no shell can be looked for.
func expand(r machine.SubmitRequest) (sweep.Plan, error) {
	plan, err := sweep.Expand(sweep.Request{
		Argv: store.Strings(r.Args), Path: r.File.Name, Content: r.File.Content, Each: r.Each, Name: r.Name, Env: Inherited(), Slurm: r.Slurm,
	})
	if err != nil || plan.File != nil {
		return plan, err
	}
	found := map[store.Raw]bool{}
	for _, command := range plan.Commands {
		if !found[command.Args[0]] {
			if _, err := launch.Find(command.Argv()); err != nil {
				return plan, err
			}
			found[command.Args[0]] = true
		}
	}
	return plan, nil
}
