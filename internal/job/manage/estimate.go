package manage

import (
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// longestLeft keeps a Duration from overflowing, as it would for 200,000 jobs of a day.
const longestLeft = 100 * 365 * 24 * time.Hour

type mean struct {
	seconds float64
	count   int
}

func (m mean) with(d time.Duration) mean { return mean{m.seconds + d.Seconds(), m.count + 1} }

// timeLeft estimates the time until the last of the jobs has ended, or returns 0. A job whose log
// does not say takes as long as the others of its submission, or else of its name. As many run at once as do now.
func timeLeft(entries []*store.Entry) time.Duration {
	first := slices.IndexFunc(entries, func(e *store.Entry) bool { return !e.State.Ended() })
	if first < 0 {
		return 0
	}
	nameOf := func(e *store.Entry) string { return strings.ToLower(e.Submission().Name) }
	ends := map[*store.Entry]time.Time{}
	ofBatch, ofName := map[*store.Batch]mean{}, map[string]mean{}
	for _, e := range entries {
		var end time.Time
		if e.State == job.Running {
			end = e.Status().EstimatedEnd.Or(end)
			ends[e] = end
		} else if e.State == job.Done && e.Ended().After(entries[first].Batch.Submitted) { // older ones were other work
			end = e.Ended()
		}
		if took := end.Sub(e.Started()); !end.IsZero() {
			ofBatch[e.Batch], ofName[nameOf(e)] = ofBatch[e.Batch].with(took), ofName[nameOf(e)].with(took)
		}
	}
	var running, queued []float64 // in seconds
	for _, e := range entries[first:] {
		if e.State != job.Running && e.State != job.Queued {
			continue
		}
		like := ofBatch[e.Batch]
		if like.count == 0 {
			like = ofName[nameOf(e)]
		}
		if like.count == 0 {
			return 0
		}
		switch takes := like.seconds / float64(like.count); {
		case e.State == job.Queued:
			queued = append(queued, takes)
		case ends[e].IsZero():
			running = append(running, max(takes-time.Since(e.Started()).Seconds(), 0))
		default:
			running = append(running, time.Until(ends[e]).Seconds())
		}
	}
	if len(running) == 0 {
		return 0
	}
	slices.Sort(running)
	for i, takes := range queued {
		running[i%len(running)] += takes
	}
	return time.Duration(min(slices.Max(running), longestLeft.Seconds())) * time.Second
}
