package store

import (
	"slices"
	"time"
)

// forgetAfter is how long a submission that has ended stays part of its name, unless a wait has reported it.
const forgetAfter = 10 * time.Minute

// Current leaves out of entries, which are in the order of their ids, the submissions that were over
// when the latest was made. So a loop of submits is one sweep, and last week's is no part of it.
func (ix *Index) Current(entries []*Entry) []*Entry {
	var latest *Batch
	for _, e := range slices.Backward(entries) {
		if latest = e.Batch; !latest.isRetry {
			break
		}
	}
	over := map[*Batch]bool{}
	return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
		if _, known := over[e.Batch]; !known {
			over[e.Batch] = e.Batch.First < latest.First && !latest.isRetry && ix.wasOver(e.Batch, latest.Submitted)
		}
		return over[e.Batch]
	})
}

func (ix *Index) wasOver(batch *Batch, at time.Time) bool {
	if batch.reported != 0 && batch.reported <= at.UnixMicro() {
		return true
	}
	return !slices.ContainsFunc(ix.Members(batch), func(e *Entry) bool { return !e.State.Ended() || at.Sub(e.Ended()) < forgetAfter })
}

// Members returns the jobs of a submission.
func (ix *Index) Members(batch *Batch) []*Entry {
	return ix.Range(batch.First, batch.First+batch.Size-1)
}

// Reported returns the lines which say that a wait has told of these jobs. They are for the
// submissions that it has told of in full, by their own ends or by those of their retries.
func (ix *Index) Reported(told []*Entry) (lines Lines) {
	isTold, seen := map[*Entry]bool{}, map[*Batch]bool{}
	for _, e := range told {
		isTold[e] = e.State.Ended()
	}
	for _, e := range ix.Entries {
		if e.Batch.reported != 0 || seen[e.Batch] {
			continue
		}
		seen[e.Batch] = true
		if !slices.ContainsFunc(ix.Members(e.Batch), func(m *Entry) bool { return !isTold[ix.Latest(m)] }) {
			lines.note(kindReported, e.ID, 0)
		}
	}
	return lines
}
