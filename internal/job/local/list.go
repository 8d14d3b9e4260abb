package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/parent"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
)

// List implements [job.Service].
func (j *Jobs) List(_ context.Context, q job.Query) (listing job.Listing, err error) {
	err = j.read(func(book *store.Book) error {
		counted := book.Entries
		if len(q.Jobs) > 0 {
			if counted, err = book.Select(q.Jobs); err != nil {
				return err
			}
		}
		listing = j.listing(book, counted, limit(book, counted, q))
		setPlaces(book, listing.Jobs)
		listing.Problems = j.problems(book, q.Resume)
		return nil
	})
	return listing, err
}

// setPlaces numbers the queued ones among jobs, which are in the order of their ids.
func setPlaces(book *store.Book, jobs []job.Job) {
	place := 0
	for _, e := range book.Unfinished() {
		if e.State != job.Queued {
			continue
		}
		place++
		if i, listed := slices.BinarySearchFunc(jobs, e.ID, func(j job.Job, id int) int { return cmp.Compare(j.ID, id) }); listed {
			jobs[i].Place = place
		}
	}
}

// Describe lists the jobs with those ids, without any that have been cleaned away.
func (j *Jobs) Describe(ids []int) (listing job.Listing, err error) {
	err = j.read(func(book *store.Book) error {
		var found []*store.Entry
		for _, id := range ids {
			found = append(found, book.Range(id, id)...)
		}
		listing = j.listing(book, found, found)
		return nil
	})
	return listing, err
}

// ByClaim returns the running jobs by the ids of their holds.
func (j *Jobs) ByClaim() map[string]job.Job {
	running := map[string]job.Job{}
	if !j.store.Exists() {
		return running
	}
	_ = j.read(func(book *store.Book) error { // devtop jobs reports a fault
		for _, e := range book.Unfinished() {
			if start, _ := book.Start(e); e.State == job.Running && start.Claim != "" {
				running[start.Claim] = book.Job(e)
			}
		}
		return nil
	})
	return running
}

// limit returns those of the entries that the query shows.
func limit(book *store.Book, entries []*store.Entry, q job.Query) []*store.Entry {
	var shown, ended []*store.Entry
	for _, e := range entries {
		if e.State.Ended() {
			ended = append(ended, e)
		}
	}
	if !q.All && len(q.Jobs) == 0 && len(ended) > job.RecentJobs {
		slices.SortFunc(ended, store.ByEnd)
		ended = ended[len(ended)-job.RecentJobs:]
	}
	queued := 0
	for _, e := range book.Unfinished() {
		if _, wanted := slices.BinarySearchFunc(entries, e, store.ByID); !wanted {
			continue
		}
		if e.State == job.Queued {
			if queued++; q.MaxQueued > 0 && queued > q.MaxQueued {
				continue
			}
		}
		shown = append(shown, e)
	}
	return store.Ordered(append(shown, ended...))
}

func (j *Jobs) listing(book *store.Book, counted, shown []*store.Entry) job.Listing {
	listing := job.Listing{
		Version: job.Version, Host: selection.Host(), Time: time.Now().UTC(), Simulated: j.simulated,
		Jobs: make([]job.Job, len(shown)), Counts: map[job.State]int{},
	}
	for _, e := range counted {
		listing.Counts[e.State]++
	}
	waiting := j.waiting()
	awaited := map[*store.Batch]int{}
	for i, e := range shown {
		listed := &listing.Jobs[i]
		if *listed = book.Job(e); e.State != job.Queued || listed.Reason != "" {
			continue
		}
		if _, known := awaited[e.Batch]; !known {
			s, _ := book.Submission(e.Batch)
			awaited[e.Batch] = book.Dependencies(s, nil).Awaited
		}
		if listed.Reason = waiting[e.ID]; awaited[e.Batch] > 0 {
			listed.Reason = fmt.Sprint("after job ", awaited[e.Batch])
		}
	}
	return listing
}

// waiting returns, by id, what queued jobs wait for.
func (j *Jobs) waiting() map[int]string {
	if j.slurm != nil {
		return j.slurm.Waiting()
	}
	status, _ := runner.Ask(j.setting.Channel)
	return status.Waiting
}

func (j *Jobs) problems(book *store.Book, resume bool) (problems []string) {
	if j.slurm == nil {
		problems = j.runnerProblems(book, resume)
	} else if j.syncErr != nil {
		problems = []string{"cannot record what has become of the jobs: " + j.syncErr.Error()}
	} else if problem := j.slurm.Problem(book); problem != "" {
		problems = []string{problem}
	}
	if book.Damaged > 0 {
		problems = append(problems, fmt.Sprintf("skipped %s in %s; devtop clean drops such records", text.Count(book.Damaged, "damaged record"), j.store.Dir))
	}
	return problems
}

func (j *Jobs) runnerProblems(book *store.Book, resume bool) (problems []string) {
	queued := 0
	for _, e := range book.Unfinished() {
		if e.State == job.Queued {
			queued++
		}
	}
	status, alive := runner.Ask(j.setting.Channel)
	if !alive && len(book.Unfinished()) > 0 {
		remedy := "devtop jobs starts one"
		if resume {
			remedy = "started one"
			if err := j.wake(); err != nil {
				remedy = err.Error()
			}
		}
		if queued > 0 {
			problems = append(problems, fmt.Sprintf("%s queued with no runner; %s", text.Count(queued, "job"), remedy))
		}
	}
	if status.Paused != "" {
		problems = append(problems, "the queue is paused, and will go on by itself: "+status.Paused)
	}
	if failure := parent.NotifyFailure(j.setting.Channel); failure != "" {
		problems = append(problems, failure)
	}
	return problems
}

// Log implements [job.Service].
func (j *Jobs) Log(_ context.Context, id int, offset int64) (job.Chunk, error) {
	brief, err := j.Brief(id)
	if err != nil || brief.Attempts == 0 {
		return job.Chunk{}, err
	}
	chunk := job.Chunk{Attempt: brief.Attempts}
	log, err := os.Open(j.LogPath(id, brief.Attempts))
	if errors.Is(err, fs.ErrNotExist) && !brief.State.Ended() { // its parent is about to make it
		return chunk, nil
	} else if err != nil {
		return chunk, err
	}
	defer log.Close()
	if chunk.Size, err = log.Seek(0, io.SeekEnd); err != nil {
		return chunk, err
	}
	if offset < 0 {
		offset = max(chunk.Size+offset, 0)
	}
	chunk.Offset = min(offset, chunk.Size)
	chunk.Data = make([]byte, min(chunk.Size-chunk.Offset, job.MaxChunkBytes))
	n, err := log.ReadAt(chunk.Data, chunk.Offset)
	if chunk.Data = chunk.Data[:n]; errors.Is(err, io.EOF) {
		err = nil
	}
	return chunk, err
}

// LogPath returns the log of an attempt, counted from 1.
func (j *Jobs) LogPath(id, attempt int) string { return j.store.LogPath(id, attempt) }

// Brief is the little of a job that is known without reading its record.
type Brief struct {
	ID       int
	State    job.State
	Attempts int
	// Replaced says that it was retried as another job.
	Replaced bool
}

func briefOf(e *store.Entry) Brief { return Brief{e.ID, e.State, e.Attempts, e.RetriedAs > 0} }

// Brief returns how a job stands.
func (j *Jobs) Brief(id int) (brief Brief, err error) {
	err = j.read(func(book *store.Book) error {
		found, err := entries(book, []int{id})
		if err == nil {
			brief = briefOf(found[0])
		}
		return err
	})
	return brief, err
}

// Select returns the jobs that people named, or all jobs if they named none.
func (j *Jobs) Select(typed []string) (selected []Brief, err error) {
	err = j.read(func(book *store.Book) error {
		found := book.Entries
		if len(typed) > 0 {
			found, err = book.Select(typed)
		}
		for _, e := range found {
			selected = append(selected, briefOf(e))
		}
		return err
	})
	return selected, err
}
