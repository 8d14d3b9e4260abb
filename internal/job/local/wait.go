package local

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// The pause between looks is a twentieth of the time waited, within these limits.
const shortestPause, longestPause = 10 * time.Millisecond, 250 * time.Millisecond

// Progress is how far some jobs have got.
type Progress struct {
	Counts map[job.State]int
	// Left is an estimate of the time until the last has ended, or 0 if there is none.
	Left     time.Duration
	Problems []string
}

// Pause sleeps between two looks of a command that began waiting at that time.
func Pause(ctx context.Context, began time.Time) error {
	return clock.Sleep(ctx, min(max(time.Since(began)/20, shortestPause), longestPause))
}

// Wait returns when the jobs have ended, with the ids that count: a job that was retried counts as
// its replacement. It keeps a runner alive meanwhile, and calls report at each look.
func (j *Jobs) Wait(ctx context.Context, ids []int, report func(Progress)) ([]int, error) {
	var unfinished []int
	for began := time.Now(); ; {
		var p Progress
		err := j.read(func(book *store.Book) error {
			awaited := make([]*store.Entry, 0, len(ids))
			for _, id := range ids {
				if e := book.Find(id); e != nil {
					awaited = append(awaited, book.Latest(e))
				} else if _, missed := slices.BinarySearch(unfinished, id); missed {
					return fmt.Errorf("job %d was cleaned away before its end was seen", id)
				}
			}
			awaited = store.Ordered(awaited)
			p, ids, unfinished = progress(awaited), store.IDs(awaited), nil
			for _, e := range awaited {
				if !e.State.Ended() {
					unfinished = append(unfinished, e.ID)
				}
			}
			p.Problems = j.problems(book, true)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if report(p); len(unfinished) == 0 {
			return ids, nil
		}
		if err := Pause(ctx, began); err != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// progress expects each job to take as long as those of its submission that are done, or else as
// all that are done, and as many to run at once as do now.
func progress(entries []*store.Entry) Progress {
	type total struct {
		time  time.Duration
		count int
	}
	p, all, batches := Progress{Counts: map[job.State]int{}}, total{}, map[*store.Batch]total{}
	for _, e := range entries {
		if p.Counts[e.State]++; e.State == job.Done {
			ran, batch := e.Ended().Sub(e.Started()), batches[e.Batch]
			all, batches[e.Batch] = total{all.time + ran, all.count + 1}, total{batch.time + ran, batch.count + 1}
		}
	}
	if all.count == 0 || p.Counts[job.Running] == 0 {
		return p
	}
	var work float64 // a Duration would overflow at 300 years, which 200,000 jobs of a day pass
	var longest time.Duration
	for _, e := range entries {
		if e.State.Ended() {
			continue
		}
		like := batches[e.Batch]
		if like.count == 0 {
			like = all
		}
		left := like.time / time.Duration(like.count)
		if e.State == job.Running {
			left = max(left-time.Since(e.Started()), 0)
		}
		work, longest = work+float64(left), max(longest, left)
	}
	p.Left = max(time.Duration(min(work/float64(p.Counts[job.Running]), 1<<62)), longest)
	return p
}
