package manage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// Cancel cancels the named jobs, or all, with no moment in which another could start. It returns
// their ids, and the longest that they may take to end, which is 0 if their ends will not show.
func (j *Jobs) Cancel(named []string, onlyQueued bool) (ids []int, grace time.Duration, err error) {
	err = j.change(named, func(w *store.Writer, picked []*store.Entry) (err error) {
		if len(named) > 0 && len(picked) == 1 && picked[0].State.Ended() {
			j.warn(fmt.Sprintf("job %d has ended already: it %s", picked[0].ID, picked[0].State.Past()))
		}
		if picked = unfinished(picked); onlyQueued {
			picked = waiting(picked)
		}
		if j.slurm != nil {
			if err := j.slurm.Cancel(context.Background(), picked); err != nil {
				return fmt.Errorf("nothing was cancelled: %w", err)
			}
		}
		var lines store.Lines
		for _, e := range picked {
			lines.Cancel(e.ID)
			grace = max(grace, cmp.Or(e.Submission().Grace, tree.UsualGrace))
		}
		if ids, err = store.IDs(picked), w.Append(lines); err != nil && w.Defer(lines) == nil {
			j.warn("the cancellation holds, but jobs shows it only once it can be written down: " + err.Error())
			grace, err = 0, nil
		}
		// Even if that failed: the job to end may be the one that has filled the disk.
		for _, e := range store.Only(picked, job.Running) {
			if start, unread := e.Start(); unread == nil && j.slurm == nil {
				supervisor.Stop(j.host.Channel, start)
			}
		}
		if err != nil {
			return fmt.Errorf("running jobs are cancelled, but queued ones stay queued: %w", err)
		}
		return nil
	})
	return ids, grace, err
}

// AwaitCancelled returns when the jobs have ended, or should have long ago.
func (j *Jobs) AwaitCancelled(ctx context.Context, ids []int, grace time.Duration) error {
	limit := grace + 3*tree.LastGrace
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("some jobs have not ended after %s: see devtop jobs", units.Typed(limit)))
	defer cancel()
	_, err := j.await(ctx, ids, func(job.Progress) {})
	return err
}

// Bump moves queued jobs to the front, in their order, and returns their ids.
func (j *Jobs) Bump(named []string) (ids []int, err error) {
	if j.slurm != nil {
		return nil, job.Invalidf("Slurm decides the order of its jobs: try scontrol top, where the site allows it")
	}
	err = j.change(named, func(w *store.Writer, picked []*store.Entry) error {
		if ids = store.IDs(waiting(picked)); len(ids) == 0 && len(picked) > 0 {
			return notNow(picked[0], "bump")
		}
		var lines store.Lines
		for _, e := range slices.Backward(picked) {
			lines.Bump(e.ID)
		}
		return w.Append(lines)
	})
	return ids, err
}

// Pause keeps the queued ones of the named jobs from starting, and returns their ids.
func (j *Jobs) Pause(ctx context.Context, named []string) ([]int, error) {
	return j.move(ctx, named, job.Queued, "hold", func(l *store.Lines, id int) { l.Pause(id, 0) })
}

// Resume queues the paused ones of the named jobs again, in their old order, and returns their ids.
func (j *Jobs) Resume(ctx context.Context, named []string) ([]int, error) {
	return j.move(ctx, named, job.Paused, "release", (*store.Lines).Resume)
}

func (j *Jobs) move(ctx context.Context, named []string, from job.State, inSlurm string, note func(*store.Lines, int)) (ids []int, err error) {
	err = j.change(named, func(w *store.Writer, picked []*store.Entry) error {
		if picked = store.Only(picked, from); j.slurm != nil {
			if err := j.slurm.Control(ctx, picked, inSlurm); err != nil {
				return err
			}
		}
		var lines store.Lines
		for _, e := range picked {
			note(&lines, e.ID)
		}
		ids = store.IDs(picked)
		return w.Append(lines)
	})
	return ids, err
}

// Clean deletes the named jobs, or all, that ended longer ago than age, and returns their ids.
func (j *Jobs) Clean(named []string, age time.Duration) (ids []int, err error) {
	err = j.change(named, func(w *store.Writer, picked []*store.Entry) error {
		old := store.Where(picked, func(e *store.Entry) bool { return e.State.Ended() && (age == 0 || time.Since(e.Ended()) >= age) })
		needed := j.index.Before(j.index.Unfinished())
		gone := store.Where(old, func(e *store.Entry) bool { return !needed[e.ID] })
		if kept := len(old) - len(gone); kept > 0 {
			j.warn("kept " + text.Count(kept, "job") + " that an unfinished one comes after")
		}
		if kept := len(unfinished(picked)); kept > 0 && len(named) > 0 {
			j.warn("kept " + text.Count(kept, "unfinished job"))
		}
		if ids = store.IDs(gone); len(gone) > 0 || j.index.Damaged > 0 {
			if err := cmp.Or(w.Remove(j.index, gone), j.index.Refresh()); err != nil {
				return err
			}
		}
		if err := w.CollectCode(j.index); err != nil {
			j.warn("some saved code could not be deleted: " + err.Error())
		}
		return nil
	})
	return ids, err
}
