package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
)

// Cancel implements [job.Service]. Jobs that have ended are left as they are.
func (j *Jobs) Cancel(_ context.Context, ids []int) error {
	_, err := j.cancel(func(book *store.Book) ([]*store.Entry, error) { return entries(book, ids) })
	return err
}

// CancelAll cancels every job in one of the states, with no moment in which another could start.
func (j *Jobs) CancelAll(states ...job.State) ([]int, error) {
	return j.cancel(func(book *store.Book) ([]*store.Entry, error) {
		unfinished := slices.Clone(book.Unfinished())
		return store.Ordered(slices.DeleteFunc(unfinished, func(e *store.Entry) bool { return !slices.Contains(states, e.State) })), nil
	})
}

func (j *Jobs) cancel(pick func(*store.Book) ([]*store.Entry, error)) (ids []int, err error) {
	err = j.change(func(w *store.Writer, book *store.Book) error {
		picked, err := pick(book)
		if picked = slices.DeleteFunc(picked, func(e *store.Entry) bool { return e.State.Ended() }); len(picked) == 0 {
			return err
		}
		if j.slurm != nil {
			if err := j.slurm.Cancel(context.Background(), book, picked); err != nil {
				return fmt.Errorf("nothing was cancelled: %w", err)
			}
		}
		var lines store.Lines
		for _, e := range picked {
			lines.Cancel(e.ID)
		}
		ids, err = store.IDs(picked), w.Append(lines)
		// Even if that failed: the job to end may be the one that has filled the disk.
		for _, e := range picked {
			if start, unread := book.Start(e); e.State == job.Running && unread == nil && j.slurm == nil {
				runner.Stop(j.setting.Channel, start)
			}
		}
		if err != nil {
			return fmt.Errorf("running jobs were told to end, but queued ones stay queued: %w", err)
		}
		return nil
	})
	return ids, err
}

// Bump implements [job.Service]. The jobs keep their order among themselves.
func (j *Jobs) Bump(_ context.Context, ids []int) error {
	if j.slurm != nil {
		return job.Invalidf("Slurm decides the order of its jobs: try scontrol top, where the site allows it")
	}
	return j.change(func(w *store.Writer, book *store.Book) error {
		picked, err := entries(book, ids)
		if len(picked) == 0 {
			return err
		}
		if !slices.ContainsFunc(picked, func(e *store.Entry) bool { return e.State == job.Queued }) {
			return notNow(picked[0], "bump")
		}
		var lines store.Lines
		for _, e := range slices.Backward(picked) {
			lines.Bump(e.ID)
		}
		return w.Append(lines)
	})
}

// Retry implements [job.Service]. A job that was retried before stands for its replacement.
func (j *Jobs) Retry(ctx context.Context, ids []int) (added []int, err error) {
	err = j.change(func(w *store.Writer, book *store.Book) error {
		picked, err := entries(book, ids)
		if len(picked) == 0 {
			return err
		}
		for i, e := range picked {
			switch picked[i] = book.Latest(e); {
			case picked[i].State.Ended():
			case picked[i] != e:
				return fmt.Errorf("job %d was retried as job %d, which %s", e.ID, picked[i].ID, picked[i].State.Past())
			default:
				return notNow(e, "retry")
			}
		}
		picked = store.Ordered(picked)
		first, err := j.reserve(w, len(picked))
		if err != nil {
			return err
		}
		parts, err := again(book, picked, first)
		if added = consecutive(first, len(picked)); err != nil {
			return err
		} else if j.slurm != nil {
			return j.retryOnSlurm(ctx, w, book, parts)
		}
		var lines store.Lines
		for _, part := range parts {
			lines.Submit(part.first, part.submission, part.commands)
			lines.Add(part.retried)
		}
		return w.Append(lines)
	})
	return added, err
}

// repeat is jobs of one submission that are to be queued again.
type repeat struct {
	first      int
	submission store.Submission
	commands   []store.Command
	retried    store.Lines
}

// again prepares the jobs under the ids from first on. Those of one submission stay together.
func again(book *store.Book, old []*store.Entry, first int) (parts []repeat, err error) {
	var commands []store.Command
	var retried store.Lines
	for i, e := range old {
		command, err := book.Command(e)
		if err != nil {
			return nil, err
		}
		retried.Retried(e.ID, first+i)
		if commands = append(commands, command); i+1 < len(old) && old[i+1].Batch == e.Batch {
			continue
		}
		s, err := book.Submission(e.Batch)
		if err != nil {
			return nil, err
		}
		submission := *s
		var after []*store.Entry // without those that have been cleaned away since
		for _, ids := range s.After {
			after = append(after, book.Range(ids[0], ids[1])...)
		}
		submission.After = store.Ranges(after)
		parts = append(parts, repeat{first + i + 1 - len(commands), submission, commands, retried})
		commands, retried = nil, store.Lines{}
	}
	return parts, nil
}
