package local

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Retry implements [machine.Service].
func (m *Machine) Retry(ctx context.Context, r machine.RetryRequest) ([]int, error) {
	values, err := sweep.ParseValues(r.Values)
	if err != nil {
		return nil, err
	}
	retry := manage.Retry{
		OnlyFailed: r.Failed, SameCode: r.SameCode, Values: values, Env: mask.Env{}, After: r.With.After, Now: Inherited(),
		Edit: func(s *store.Submission) error { return resubmit(s, r) },
	}
	if r.With.Threads > 0 {
		retry.Env = mask.ThreadLimits(r.With.Threads)
	}
	if r.With.LazyAlloc {
		maps.Copy(retry.Env, mask.LazyAllocation())
	}
	maps.Copy(retry.Env, mask.ParseEnv(store.Strings(r.Env)))
	return m.changeEach(r.Selection, func(jobs *manage.Jobs, named []string) ([]int, error) { return jobs.Retry(ctx, named, retry) })
}

// resubmit puts the flags of submit that a retry was given in place of the old ones.
func resubmit(s *store.Submission, r machine.RetryRequest) error {
	with, want := r.With, &s.Want
	s.Name, s.Note, s.Threads = cmp.Or(with.Name, s.Name), cmp.Or(with.Note, s.Note), cmp.Or(with.Threads, s.Threads)
	s.TimeLimit, s.Grace, s.Timeout = cmp.Or(with.TimeLimit, s.TimeLimit), cmp.Or(with.Grace, s.Grace), cmp.Or(with.Timeout, s.Timeout)
	s.MaxFailures, s.Retries = cmp.Or(with.MaxFailures, s.MaxFailures), cmp.Or(with.Retries, s.Retries)
	want.Count, want.Share, want.MinFree = cmp.Or(with.Count, want.Count), cmp.Or(with.Share, want.Share), cmp.Or(with.MinFree, want.MinFree)
	if with.MaxParallel > 0 {
		s.MaxParallel, s.Group = with.MaxParallel, 0
	}
	if want.Model = cmp.Or(with.Model, want.Model); with.Whole {
		want.Share = 0
	}
	if r.NoRetries {
		s.Retries = 0
	}
	if with.Live {
		s.Code = nil
	}
	if s.Slurm != nil {
		flags, err := slurmFlags(with)
		s.Slurm = &store.Slurm{Flags: slices.Concat(s.Slurm.Flags, flags)} // of two, sbatch takes the later
		want.CPU = namesCPU(with.Devices) || want.CPU && with.Count == 0
		return err
	} else if with.Sbatch != nil {
		return machine.Invalidf("it did not run on Slurm: leave out --sbatch")
	}
	if with.Devices != nil {
		want.Devices = with.Devices
	}
	return nil
}
