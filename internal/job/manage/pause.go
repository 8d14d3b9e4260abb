package manage

import (
	"context"
	"slices"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Pause keeps the queued ones of the named jobs from starting, and returns their ids.
func (j *Jobs) Pause(ctx context.Context, named []string) ([]int, error) {
	return j.move(ctx, named, job.Queued, "hold", func(l *store.Lines, id int) { l.Pause(id, 0) })
}

// Resume queues the paused ones of the named jobs again, in their old order, and returns their ids.
func (j *Jobs) Resume(ctx context.Context, named []string) ([]int, error) {
	return j.move(ctx, named, job.Paused, "release", (*store.Lines).Resume)
}

func (j *Jobs) move(ctx context.Context, named []string, from job.State, inSlurm string, note func(*store.Lines, int)) (ids []int, err error) {
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := index.Select(named)
		if picked = slices.DeleteFunc(picked, func(e *store.Entry) bool { return e.State != from }); len(picked) == 0 {
			return err
		}
		if j.slurm != nil {
			if err := j.slurm.Control(ctx, index, picked, inSlurm); err != nil {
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

// stoppedByFailures returns those of the awaited jobs that --max-failures has paused, once no other can go on without them.
func stoppedByFailures(index *store.Index, awaited []*store.Entry) (stopped []*store.Entry) {
	blocked := map[int]bool{}
	for _, e := range awaited {
		if e.State == job.Paused && e.PausedAfter > 0 {
			stopped, blocked[e.ID] = append(stopped, e), true
		}
	}
	if stopped == nil {
		return nil
	}
	for _, e := range awaited {
		if s, _ := index.Submission(e.Batch); !hasEnded(e) && !blocked[e.ID] {
			if blocked[e.ID] = index.Dependencies(s, blocked).Broken != ""; !blocked[e.ID] {
				return nil
			}
		}
	}
	return stopped
}

// pausedProblem tells someone who waits which jobs will not go on by themselves, or returns "".
func pausedProblem(awaited []*store.Entry) string {
	paused := slices.DeleteFunc(slices.Clone(awaited), func(e *store.Entry) bool { return e.State != job.Paused })
	if len(paused) == 0 {
		return ""
	}
	remedy := "; to go on: devtop resume " + units.Ranges(store.IDs(paused))
	if failures := paused[0].PausedAfter; failures > 0 {
		return "paused " + text.Count(len(paused), "job") + " after " + text.Count(failures, "failure") + remedy
	}
	return "waiting for " + text.Count(len(paused), "paused job") + remedy
}
