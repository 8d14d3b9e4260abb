package store

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/job"
)

// Dependencies says how the jobs that a submission comes after stand.
type Dependencies struct {
	// Awaited is the first of them that has not ended, or 0.
	Awaited int
	// Broken says why they will never all be done, or is empty.
	Broken string
}

// Dependencies looks at the jobs that s comes after. A job that was retried counts as its
// replacement. The jobs in doomed, which may be nil, count as cancelled.
func (ix *Index) Dependencies(s *Submission, doomed map[int]bool) (d Dependencies) {
	for _, ids := range s.After {
		found := ix.Range(ids[0], ids[1])
		if len(found) <= ids[1]-ids[0] {
			return Dependencies{Broken: "a job that it comes after has no record"}
		}
		for _, e := range found {
			switch e = e.Latest(); {
			case doomed[e.ID]:
				return broken(e.ID, job.Cancelled)
			case e.State.Ended() && e.State != job.Done:
				return broken(e.ID, e.State)
			case e.State != job.Done && d.Awaited == 0:
				d.Awaited = e.ID
			}
		}
	}
	return d
}

func broken(id int, state job.State) Dependencies {
	return Dependencies{Broken: fmt.Sprintf("it comes after job %d, which %s", id, state.Past())}
}

// GiveUp returns the lines that end those of the waiting jobs which have not started and never will, and their ids.
// Such a job comes after one that will never be done, or otherwise gives its batch an end with a reason.
func (ix *Index) GiveUp(waiting iter.Seq[*Entry], otherwise func(*Entry) End) (lines Lines, ids []int) {
	var last *Batch
	var end End
	doomed := map[int]bool{}
	for e := range waiting {
		if e.Attempts > 0 {
			continue
		}
		if e.Batch != last {
			last, end = e.Batch, End{State: job.Cancelled, Reason: ix.Dependencies(e.Submission(), doomed).Broken}
			if end.Reason == "" && otherwise != nil {
				end = otherwise(e)
			}
		}
		if end.Reason != "" {
			lines.End(e.ID, time.Now(), end)
			ids, doomed[e.ID] = append(ids, e.ID), true
		}
	}
	return lines, ids
}

// Ahead returns a function that gives the first unfinished job above a wait that is above e, or 0.
// It is good until the next refresh.
func (ix *Index) Ahead() func(e *Entry) int {
	oldest := map[*whole]int{}
	for _, e := range ix.unfinished {
		if len(e.Submission().Barriers) > 0 && !e.State.Ended() {
			oldest[e.Batch.whole] = min(cmp.Or(oldest[e.Batch.whole], e.ID), e.ID)
		}
	}
	return func(e *Entry) int {
		if first := oldest[e.Batch.whole]; first <= e.lastAboveWait() {
			return first
		}
		return 0
	}
}

// lastAboveWait returns the last job of e's file that a wait line puts before it, or 0.
func (e *Entry) lastAboveWait() int {
	barriers := e.Submission().Barriers
	if stage, _ := slices.BinarySearch(barriers, e.ID-e.Batch.First+1); stage > 0 {
		return e.Batch.First + barriers[stage-1] - 1
	}
	return 0
}

// Before returns the jobs that these come after, by --after or by a wait line, and also through others.
// Their retries are among them, and so are the jobs in the ranges.
func (ix *Index) Before(entries []*Entry, ranges ...[2]int) map[int]bool {
	ids, seen := map[int]bool{}, map[[2]int]bool{}
	var unseen [][2]int
	add := func(more ...[2]int) {
		for _, r := range more {
			if !seen[r] {
				seen[r], unseen = true, append(unseen, r)
			}
		}
	}
	addOf := func(e *Entry) {
		add(e.Submission().After...)
		add([2]int{e.Batch.First, e.lastAboveWait()})
	}
	for _, e := range entries {
		addOf(e)
	}
	for add(ranges...); len(unseen) > 0; unseen = unseen[1:] {
		for _, e := range ix.Range(unseen[0][0], unseen[0][1]) {
			for ; e != nil && !ids[e.ID]; e = ix.Find(e.RetriedAs) {
				ids[e.ID] = true
				addOf(e)
			}
		}
	}
	return ids
}
