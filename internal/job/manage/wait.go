package manage

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Wait returns the named jobs, or all current ones, once they have ended. A job that was retried counts as its
// replacement. It keeps a runner alive meanwhile, and calls report whenever something has changed.
func (j *Jobs) Wait(ctx context.Context, named []string, report func(job.Progress)) (job.Listing, error) {
	var ids []int
	err := j.read(named, func(picked []*store.Entry) error {
		if len(named) == 0 {
			picked = store.Current(picked)
		}
		ids = store.IDs(picked)
		return nil
	})
	if err == nil {
		ids, err = j.await(ctx, ids, report)
	}
	if err != nil {
		return job.Listing{}, err
	}
	// This lets a later submission start afresh. Failing that, these jobs leave its name after ten minutes.
	_ = j.read(nil, func([]*store.Entry) error {
		lines := j.index.Reported(ids)
		if lines.Empty() {
			return nil
		}
		w, err := j.store.Write()
		if err != nil {
			return err
		}
		defer w.Close()
		return w.Append(lines)
	})
	return j.List(job.Query{IDs: ids})
}

// await returns the ids that count in the end.
func (j *Jobs) await(ctx context.Context, ids []int, report func(job.Progress)) ([]int, error) {
	var left []int
	var last job.Progress
	for began := time.Now(); ; {
		var p job.Progress
		err := j.read(nil, func([]*store.Entry) error {
			awaited := make([]*store.Entry, 0, len(ids))
			for _, id := range ids {
				if e := j.index.Find(id); e != nil {
					awaited = append(awaited, e.Latest())
				} else if _, missed := slices.BinarySearch(left, id); missed {
					return fmt.Errorf("job %d was cleaned away before its end was seen", id)
				}
			}
			awaited = store.Ordered(awaited)
			p = job.Progress{Counts: count(awaited), Left: timeLeft(awaited), Problems: j.problems(true)}
			if p.Counts[job.Paused] > 0 {
				p.Problems = append(p.Problems, pausedProblem(store.Only(awaited, job.Paused)))
			}
			ids, awaited = store.IDs(awaited), unfinished(awaited)
			if left = store.IDs(awaited); j.stoppedByFailures(awaited) {
				left = nil
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(p, last) {
			report(p)
		}
		if last = p; len(left) == 0 {
			return ids, nil
		}
		if err := job.Pause(ctx, began); err != nil {
			return nil, err
		}
	}
}

// stoppedByFailures reports whether --max-failures has paused some of these unfinished jobs, and all others come after those.
func (j *Jobs) stoppedByFailures(entries []*store.Entry) bool {
	stopped := map[int]bool{}
	for _, e := range entries {
		if e.State == job.Paused && e.PausedAfter > 0 {
			stopped[e.ID] = true
		}
	}
	return len(stopped) > 0 && !slices.ContainsFunc(entries, func(e *store.Entry) bool {
		stopped[e.ID] = stopped[e.ID] || j.index.Dependencies(e.Submission(), stopped).Broken != ""
		return !stopped[e.ID]
	})
}

// pausedProblem tells someone who waits which jobs will not go on by themselves.
func pausedProblem(paused []*store.Entry) string {
	remedy := "; to go on: devtop resume " + units.Ranges(store.IDs(paused))
	if failures := paused[0].PausedAfter; failures > 0 {
		return "paused " + text.Count(len(paused), "job") + " after " + text.Count(failures, "failure") + remedy
	}
	return "waiting for " + text.Count(len(paused), "paused job") + remedy
}
