package manage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Retry says which of the named jobs to queue again, and what to change in them.
type Retry struct {
	OnlyFailed, SameCode bool
	// Values replace those of --each, Env is added to the jobs' environment, and After to what they wait for.
	Values map[string]string
	Env    mask.Env
	After  []string
	// Edit changes the rest.
	Edit func(*store.Submission) error
	// Now is the environment of whoever asks. The jobs do not get it.
	Now mask.Env
}

// Retry queues ended jobs again, and returns the new ids. One that was retried before stands for its replacement.
func (j *Jobs) Retry(ctx context.Context, named []string, r Retry) (added []int, err error) {
	ignored := map[string]bool{}
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := retriable(index, named, r.OnlyFailed)
		if len(picked) == 0 {
			return err
		}
		jobs, submissions := make([]planned, len(picked)), map[*store.Batch]*store.Submission{}
		for i, e := range picked {
			if submissions[e.Batch] == nil {
				submissions[e.Batch], err = j.resubmission(ctx, w, index, e.Batch, r, ignored)
			}
			if jobs[i].Submission = submissions[e.Batch]; err == nil {
				jobs[i].command, err = index.Command(e)
			}
			if err == nil {
				jobs[i].command, err = sweep.Again(jobs[i].Submission, jobs[i].command, r.Values)
			}
			if err != nil {
				return fmt.Errorf("nothing was queued: job %d: %w", e.ID, err)
			}
		}
		var codes []*code.Saved
		if r.SameCode {
			codes, err = ownCode(index, picked)
		} else {
			codes, err = j.saveTodaysCode(ctx, jobs)
		}
		if err != nil {
			return err
		}
		first, err := j.reserve(w, len(picked))
		if err != nil {
			return err
		}
		parts := inParts(picked, jobs, codes, first)
		if added = consecutive(first, len(picked)); j.slurm != nil {
			return j.retryOnSlurm(ctx, w, index, parts)
		}
		var lines store.Lines
		for _, part := range parts {
			lines.Submit(part.first, part.submission, part.commands)
			lines.Add(part.retried)
		}
		return w.Append(lines)
	})
	if err == nil && len(ignored) > 0 {
		j.warn(ignoredWarning(slices.Sorted(maps.Keys(ignored))))
	}
	return added, err
}

func retriable(index *store.Index, named []string, onlyFailed bool) ([]*store.Entry, error) {
	all, err := pick(index, named)
	picked := slices.DeleteFunc(slices.Clone(all), func(e *store.Entry) bool {
		return e.RetriedAs > 0 || !hasEnded(e) || onlyFailed && !e.State.WentWrong()
	})
	if len(picked) == 0 && !onlyFailed {
		picked = all // they stand for their replacements, or the error says why not
	}
	for i, e := range picked {
		switch picked[i] = index.Latest(e); {
		case picked[i].State.Ended():
		case picked[i] != e:
			return nil, fmt.Errorf("job %d was retried as job %d, which %s; see devtop jobs %[2]d", e.ID, picked[i].ID, picked[i].State.Past())
		default:
			return nil, notNow(e, "retry")
		}
	}
	return store.Ordered(picked), err
}

// resubmission returns a batch's submission with the changes, and notes the variables that it will not get.
func (j *Jobs) resubmission(ctx context.Context, w *store.Writer, index *store.Index, b *store.Batch, r Retry, ignored map[string]bool) (*store.Submission, error) {
	old, err := index.Submission(b)
	if err != nil {
		return nil, err
	}
	s := *old
	var after []*store.Entry // without those that have been cleaned away since
	if len(r.After) > 0 {
		if after, err = index.Select(r.After); err != nil {
			return nil, fmt.Errorf("--after: %w", err)
		}
	}
	for _, ids := range s.After {
		after = append(after, index.Range(ids[0], ids[1])...)
	}
	s.After = store.Ranges(store.Ordered(after))
	stored, err := j.store.Env(s.Env)
	if err != nil {
		return nil, err
	}
	env := mask.ParseEnv(stored)
	maps.Copy(env, r.Env)
	noteIgnored(JobEnv(r.Now), env, r.Env, ignored)
	if err := r.Edit(&s); err != nil {
		return nil, err
	}
	if j.slurm == nil {
		if s.Want.Masks = masksIn(env.List()); !s.Want.Equal(old.Want) || s.TimeLimit != old.TimeLimit || s.Note != old.Note {
			s.Want.CPU = false
			checked, err := j.check(ctx, Order{Submission: s})
			if s.Want = checked.Want; err != nil {
				return nil, err
			}
		}
	}
	if len(r.Env) > 0 {
		s.Env, err = w.SaveEnv(env.List())
	}
	return &s, err
}

// repeat is jobs of one submission that are to be queued again.
type repeat struct {
	first      int
	submission store.Submission
	commands   []store.Command
	retried    store.Lines
}

// inParts gives the jobs the ids from first on. Those with one submission and one code stay together.
func inParts(old []*store.Entry, jobs []planned, codes []*code.Saved, first int) (parts []repeat) {
	for i, p := range jobs {
		if i == 0 || p.Submission != jobs[i-1].Submission || codes[i] != codes[i-1] {
			parts = append(parts, repeat{first: first + i, submission: *p.Submission})
		}
		part := &parts[len(parts)-1]
		part.submission.Code, part.commands = codes[i], append(part.commands, p.command)
		part.retried.Retried(old[i].ID, first+i)
	}
	return parts
}
