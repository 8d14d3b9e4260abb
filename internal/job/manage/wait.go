package manage

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Wait returns the named jobs, or all current ones, once they have ended. A job that was retried counts as its
// replacement. It keeps a runner alive meanwhile, and calls report whenever something has changed.
func (j *Jobs) Wait(ctx context.Context, named []string, report func(job.Progress)) (job.Listing, error) {
	var ids []int
	err := j.read(func(index *store.Index) error {
		picked, err := pick(index, named)
		if len(named) == 0 {
			picked = index.Current(picked)
		}
		ids = store.IDs(picked)
		return err
	})
	if err == nil {
		ids, err = j.await(ctx, ids, report)
	}
	if err != nil {
		return job.Listing{}, err
	}
	j.noteReported(ids)
	return j.List(job.Query{IDs: ids})
}

// noteReported lets a later submission start afresh. Failing that, these jobs leave its name after ten minutes.
func (j *Jobs) noteReported(ids []int) {
	_ = j.read(func(index *store.Index) error {
		var told []*store.Entry
		for _, id := range ids {
			told = append(told, index.Range(id, id)...)
		}
		lines := index.Reported(told)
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
}

// await returns the ids that count in the end.
func (j *Jobs) await(ctx context.Context, ids []int, report func(job.Progress)) ([]int, error) {
	var unfinished []int
	var last job.Progress
	for began := time.Now(); ; {
		var p job.Progress
		err := j.read(func(index *store.Index) error {
			awaited := make([]*store.Entry, 0, len(ids))
			for _, id := range ids {
				if e := index.Find(id); e != nil {
					awaited = append(awaited, index.Latest(e))
				} else if _, missed := slices.BinarySearch(unfinished, id); missed {
					return fmt.Errorf("job %d was cleaned away before its end was seen", id)
				}
			}
			awaited = store.Ordered(awaited)
			p, ids = job.Progress{Counts: count(awaited), Left: timeLeft(index, awaited)}, store.IDs(awaited)
			p.Problems = j.problems(index, true)
			if problem := pausedProblem(awaited); problem != "" {
				p.Problems = append(p.Problems, problem)
			}
			if stoppedByFailures(index, awaited) != nil {
				awaited = nil
			}
			unfinished = store.IDs(slices.DeleteFunc(awaited, hasEnded))
			return nil
		})
		if err != nil {
			return nil, err
		}
		if !reflect.DeepEqual(p, last) {
			report(p)
		}
		if last = p; len(unfinished) == 0 {
			return ids, nil
		}
		if err := job.Pause(ctx, began); err != nil {
			return nil, err
		}
	}
}

func hasEnded(e *store.Entry) bool { return e.State.Ended() }
