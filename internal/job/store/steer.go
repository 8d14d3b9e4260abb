package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/job"
)

// Change is what `set` or `retry` changes in jobs. A zero field changes nothing.
type Change struct {
	// MaxParallel counts the jobs that have the same Group, whichever submissions they are from.
	MaxParallel int           `json:"max_parallel,omitempty"`
	Group       int           `json:"group,omitempty"`
	TimeLimit   time.Duration `json:"time_limit,omitempty"`
	Count       int           `json:"count,omitempty"`
	// Share is the whole device if it points to 0.
	Share *uint64 `json:"share,omitempty"`
}

// Apply returns the submission with the change.
func (c Change) Apply(s Submission) Submission {
	if c.MaxParallel > 0 {
		s.MaxParallel, s.Group = c.MaxParallel, c.Group
	}
	if c.Share != nil {
		s.Want.Share = *c.Share
	}
	s.TimeLimit, s.Want.Count = cmp.Or(c.TimeLimit, s.TimeLimit), cmp.Or(c.Count, s.Want.Count)
	return s
}

// Set changes a job that has not ended.
func (l *Lines) Set(id int, c Change) { addLine(l, kindSet, id, time.Now(), "0", c) }

// Pause keeps a queued job from starting. Failures is how many made its sweep stop, or 0 if its user asked.
func (l *Lines) Pause(id, failures int) { l.note(kindPause, id, failures) }

// Resume undoes Pause.
func (l *Lines) Resume(id int) { l.note(kindResume, id, 0) }

// changed returns the batch of the jobs that have had this `set` line too. It has the same First,
// and shares the rest with b.
func (b *Batch) changed(l line, at span) *Batch {
	variant := b.variants[string(l.body)]
	if variant == nil {
		if b.variants == nil {
			b.variants = map[string]*Batch{}
		}
		variant = &Batch{First: b.First, Size: b.Size, Submitted: b.Submitted, history: b.history, base: b, line: at}
		b.variants[string(l.body)] = variant
	}
	return variant
}

func (ix *Index) changedSubmission(b *Batch) (Submission, error) {
	base, baseErr := ix.Submission(b.base)
	change, err := body[Change](ix, b.line)
	return change.Apply(*base), cmp.Or(baseErr, err)
}

// Failures counts the submission's jobs that have gone wrong since it was last resumed.
func (b *Batch) Failures() int { return b.failures }

// WaitingSince returns when the submission's jobs began to wait for their turn.
func (b *Batch) WaitingSince() time.Time {
	if b.resumed != 0 {
		return time.UnixMicro(b.resumed)
	}
	return b.Submitted
}

// NeedsRunner reports whether any job runs, or may start.
func (ix *Index) NeedsRunner() bool {
	return slices.ContainsFunc(ix.Unfinished(), func(e *Entry) bool { return e.State != job.Paused })
}
