package store

import (
	"cmp"
	"io/fs"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/job"
)

// Index is the state of every job, as far as the journal has been read. It keeps little for each
// job, and reads the rest on demand. It is not safe for concurrent use.
type Index struct {
	store    Store
	file     *os.File
	identity fs.FileInfo
	size     int64
	contents
}

type contents struct {
	// Entries is in the order of ids.
	Entries []*Entry
	// Damaged counts the lines that could not be read.
	Damaged int

	offset, lastLine int64
	lastStart        []byte
	unfinished       []*Entry // may still hold some that have ended
	uncommitted      []*Entry // waiting for their submission's line
	uncommittedFirst int
}

// Entry is one job. It is good until a refresh finds that the journal was rewritten.
type Entry struct {
	ID    int
	Batch *Batch
	State job.State
	// Attempts counts its starts.
	Attempts int
	// Cancelling says that it was asked to end while it ran.
	Cancelling bool
	RetriedAs  int
	// PausedAfter is, for a paused job, how many failures paused it. It is 0 if its user did.
	PausedAfter int

	bumped, started, ended             int64
	command, code, start, process, end span
	status                             *savedStatus
}

// Batch is the jobs of one submission that `set` has changed alike, which are all of them at first.
type Batch struct {
	*whole
	// line is the submission's, or else the change to base.
	line       span
	base       *Batch
	variants   map[string]*Batch
	submission *Submission
}

// whole is what the batches of one submission share.
type whole struct {
	// First is the id of its first job, and Size the number of its jobs.
	First, Size int
	Submitted   time.Time
	// WaitingSince is when it was submitted or last resumed, and Failures counts the jobs that have gone wrong since.
	WaitingSince time.Time
	Failures     int
	// LongestDone is the longest time that one of its done jobs ran.
	LongestDone time.Duration

	index   *Index
	isRetry bool
	// reported is when a wait first told of its end.
	reported int64
}

// Index returns an empty index of the store. [Index.Refresh] fills it.
func (s Store) Index() *Index { return &Index{store: s} }

// Visit reads the journal for the sake of one job. It calls do unless that job is missing.
func (s Store) Visit(id int, do func(*Entry)) error {
	ix := s.Index()
	defer ix.Close()
	err := ix.Refresh()
	if e := ix.Find(id); e != nil && err == nil {
		do(e)
	}
	return err
}

// Size returns the journal's length at the last refresh.
func (ix *Index) Size() int64 { return ix.size }

// Newest returns the highest id of a job, or 0.
func (ix *Index) Newest() int {
	if len(ix.Entries) == 0 {
		return 0
	}
	return ix.Entries[len(ix.Entries)-1].ID
}

// Find returns the job with that id, or nil.
func (ix *Index) Find(id int) *Entry {
	if found := ix.Range(id, id); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Range returns the jobs with ids from first to last.
func (ix *Index) Range(first, last int) []*Entry {
	byID := func(e *Entry, id int) int { return cmp.Compare(e.ID, id) }
	from, _ := slices.BinarySearchFunc(ix.Entries, first, byID)
	to, found := slices.BinarySearchFunc(ix.Entries, last, byID)
	if found {
		to++
	}
	return ix.Entries[from:max(from, to)]
}

// Latest returns the job that has replaced e through any number of retries, or else e.
func (e *Entry) Latest() *Entry {
	for next := e.retry(); next != nil; next = e.retry() {
		e = next
	}
	return e
}

// retry returns the job that e was queued again as, or nil.
func (e *Entry) retry() *Entry {
	if e.RetriedAs <= e.ID {
		return nil
	}
	return e.Batch.index.Find(e.RetriedAs)
}

// Sweep returns the jobs that were submitted with e, and e.
func (e *Entry) Sweep() []*Entry {
	return e.Batch.index.Range(e.Batch.First, e.Batch.First+e.Batch.Size-1)
}

// Unfinished returns the queued and running jobs in the order that they start. The result is
// good until the next call or refresh.
func (ix *Index) Unfinished() []*Entry {
	ix.unfinished = slices.DeleteFunc(ix.unfinished, func(e *Entry) bool { return e.State.Ended() })
	slices.SortFunc(ix.unfinished, func(x, y *Entry) int {
		return cmp.Or(cmp.Compare(y.bumped, x.bumped), cmp.Compare(x.ID, y.ID))
	})
	return ix.unfinished
}

// In yields the unfinished jobs that are in one of the states, in that same order.
func (ix *Index) In(states ...job.State) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, e := range ix.Unfinished() {
			if slices.Contains(states, e.State) && !yield(e) {
				return
			}
		}
	}
}

// Has reports whether an unfinished job is in one of the states.
func (ix *Index) Has(states ...job.State) bool {
	return slices.ContainsFunc(ix.Unfinished(), func(e *Entry) bool { return slices.Contains(states, e.State) })
}

// NeedsRunner reports whether any job runs, or may start.
func (ix *Index) NeedsRunner() bool { return ix.Has(job.Running, job.Queued) }

// Started returns when the latest attempt started.
func (e *Entry) Started() time.Time { return time.UnixMicro(e.started).UTC() }

// Ended returns when the job ended.
func (e *Entry) Ended() time.Time { return time.UnixMicro(e.ended).UTC() }

// RecordedAfter reports whether e's end was written after other's.
func (e *Entry) RecordedAfter(other *Entry) bool { return e.end.offset > other.end.offset }

func (ix *Index) apply(l line, at span) {
	switch string(l.kind) {
	case kindStore:
	case kindJob:
		if l.number() != ix.uncommittedFirst || l.id == ix.uncommittedFirst {
			ix.uncommitted, ix.uncommittedFirst = nil, l.number()
		}
		ix.uncommitted = append(ix.uncommitted, &Entry{ID: l.id, State: job.Queued, command: at})
	case kindSubmission:
		if l.id == ix.uncommittedFirst && l.id > ix.Newest() {
			now := time.UnixMicro(l.time).UTC()
			batch := &Batch{whole: &whole{First: l.id, Size: l.number(), Submitted: now, WaitingSince: now, index: ix}, line: at}
			for _, e := range ix.uncommitted {
				e.Batch = batch
			}
			ix.Entries, ix.unfinished = append(ix.Entries, ix.uncommitted...), append(ix.unfinished, ix.uncommitted...)
		}
		ix.uncommitted = nil
	default:
		if e := ix.Find(l.id); e != nil {
			e.apply(l, at)
		}
		if string(l.kind) == kindRetried && ix.Find(l.number()) != nil {
			ix.Find(l.number()).Batch.isRetry = true
		}
	}
}

func (e *Entry) apply(l line, at span) {
	kind := string(l.kind)
	switch {
	case kind == kindReported:
		e.Batch.reported = cmp.Or(e.Batch.reported, l.time)
	case kind == kindRetried:
		e.RetriedAs = l.number()
	case kind == kindEnd && (!e.State.Ended() || e.State == job.Lost): // its parent may have been only out of sight
		e.finish(job.State(l.word), l.time, at)
	case e.State.Ended():
	case kind == kindStart:
		e.State, e.Attempts = job.Running, l.number()
		e.started, e.start = l.time, at
		e.process, e.end = span{}, span{}
	case kind == kindProcess:
		e.process = at
	case kind == kindUnstart && e.State == job.Running:
		e.Attempts, e.start = e.Attempts-1, span{}
		e.finish(job.Queued, l.time, span{})
	case kind == kindCancel && e.State.Waits():
		e.State, e.ended = job.Cancelled, l.time
	case kind == kindCancel:
		e.Cancelling = true
	case kind == kindPause && e.State == job.Queued:
		e.State, e.PausedAfter = job.Paused, l.number()
	case kind == kindResume && e.State == job.Paused:
		e.State = job.Queued
		e.Batch.Failures, e.Batch.WaitingSince = 0, time.UnixMicro(l.time)
	case kind == kindSet:
		e.Batch = e.Batch.changed(l, at)
	case kind == kindCode:
		e.code = at
	case kind == kindBump:
		e.bumped = at.offset
	}
}

func (e *Entry) finish(state job.State, time int64, at span) {
	switch {
	case e.State == job.Lost && state == job.Queued:
		state = job.Failed
	case e.Cancelling && state != job.Done:
		state = job.Cancelled
	}
	if state.WentWrong() {
		e.Batch.Failures++
	}
	e.State = state
	e.ended, e.end = time, at
	if state == job.Done && e.Attempts > 0 {
		e.Batch.LongestDone = max(e.Batch.LongestDone, e.Ended().Sub(e.Started()))
	}
}

// changed returns the batch of the jobs that have had this `set` line too.
func (b *Batch) changed(l line, at span) *Batch {
	if b.variants == nil {
		b.variants = map[string]*Batch{}
	}
	if b.variants[string(l.body)] == nil {
		b.variants[string(l.body)] = &Batch{whole: b.whole, base: b, line: at}
	}
	return b.variants[string(l.body)]
}
