package manage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// Cancel cancels the named jobs, or all, with no moment in which another could start. It returns
// their ids, and the longest that they may take to end, which is 0 if their ends will not show.
func (j *Jobs) Cancel(named []string, onlyQueued bool) (ids []int, grace time.Duration, err error) {
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := pick(index, named)
		if len(named) > 0 && len(picked) == 1 && hasEnded(picked[0]) {
			j.warn(fmt.Sprintf("job %d has ended already: it %s", picked[0].ID, picked[0].State.Past()))
		}
		picked = slices.DeleteFunc(picked, func(e *store.Entry) bool { return hasEnded(e) || onlyQueued && e.State == job.Running })
		if len(picked) == 0 {
			return err
		}
		if j.slurm != nil {
			if err := j.slurm.Cancel(context.Background(), index, picked); err != nil {
				return fmt.Errorf("nothing was cancelled: %w", err)
			}
		}
		var lines store.Lines
		for _, e := range picked {
			lines.Cancel(e.ID)
			s, _ := index.Submission(e.Batch)
			grace = max(grace, cmp.Or(s.Grace, tree.UsualGrace))
		}
		if ids, err = store.IDs(picked), w.Append(lines); err != nil && w.Defer(lines) == nil {
			j.warn("the cancellation holds, but jobs shows it only once it can be written down: " + err.Error())
			grace, err = 0, nil
		}
		// Even if that failed: the job to end may be the one that has filled the disk.
		for _, e := range picked {
			if start, unread := index.Start(e); e.State == job.Running && unread == nil && j.slurm == nil {
				supervisor.Stop(j.setting.Channel, start)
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
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := index.Select(named)
		if len(picked) == 0 {
			return err
		}
		ids = store.IDs(slices.DeleteFunc(slices.Clone(picked), func(e *store.Entry) bool { return !e.State.Waits() }))
		if len(ids) == 0 {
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
