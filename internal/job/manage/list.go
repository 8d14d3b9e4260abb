package manage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
)

// List returns the jobs that the query picks.
func (j *Jobs) List(q job.Query) (listing job.Listing, err error) {
	err = j.read(func(index *store.Index) error {
		var counted []*store.Entry
		for _, id := range q.IDs {
			counted, q.All = append(counted, index.Range(id, id)...), true
		}
		if q.IDs == nil {
			if counted, err = pick(index, q.Jobs); err != nil {
				return err
			}
		}
		if len(q.States) > 0 {
			counted = slices.DeleteFunc(counted, func(e *store.Entry) bool { return !slices.Contains(q.States, e.State) })
		}
		listing = j.listing(index, counted, limit(index, store.Ordered(counted), q))
		setPlaces(index, listing.Jobs)
		if q.CodeNews {
			listing.Code = job.CodeNews{Older: j.olderCode(index, counted), Mixed: mixedCode(index, listing.Jobs)}
		}
		if len(listing.Jobs) == 1 {
			listing.Jobs[0].SavedStacks = j.store.Results(listing.Jobs[0].ID, listing.Jobs[0].Attempts).Stacks()
		}
		listing.Problems = j.problems(index, q.Resume)
		return nil
	})
	return listing, err
}

// setPlaces numbers the queued ones among jobs, which are in the order of their ids.
func setPlaces(index *store.Index, jobs []job.Job) {
	place := 0
	for _, e := range index.Unfinished() {
		if !e.State.Waits() {
			continue
		}
		place++
		if i, listed := slices.BinarySearchFunc(jobs, e.ID, func(j job.Job, id int) int { return cmp.Compare(j.ID, id) }); listed {
			jobs[i].Place = place
		}
	}
}

// ByClaim returns the jobs that have a lock or a place in the machine's queue, by its id.
func (j *Jobs) ByClaim() map[string]job.Job {
	claimed := map[string]job.Job{}
	if !j.store.Exists() {
		return claimed
	}
	_ = j.read(func(index *store.Index) error { // devtop jobs reports a fault
		places := j.status().Claims
		entries := slices.DeleteFunc(slices.Clone(index.Unfinished()), func(e *store.Entry) bool { return e.State != job.Running && places[e.ID] == "" })
		for _, listed := range j.listing(index, entries, entries).Jobs {
			claimed[listed.Claim] = listed
		}
		return nil
	})
	return claimed
}

// limit returns those of the entries that the query shows.
func limit(index *store.Index, entries []*store.Entry, q job.Query) []*store.Entry {
	var shown, ended []*store.Entry
	for _, e := range entries {
		if e.State.Ended() && !e.Ended().Before(q.EndedSince) {
			ended = append(ended, e)
		}
	}
	if most := cmp.Or(max(q.MaxEnded, 0), job.RecentJobs); !q.All && len(q.Jobs) == 0 && len(ended) > most {
		slices.SortFunc(ended, store.ByEnd)
		ended = ended[len(ended)-most:]
	}
	queued := 0
	for _, e := range index.Unfinished() {
		if _, wanted := slices.BinarySearchFunc(entries, e, store.ByID); !wanted {
			continue
		}
		if e.State.Waits() {
			if queued++; q.MaxQueued > 0 && queued > q.MaxQueued {
				continue
			}
		}
		shown = append(shown, e)
	}
	return store.Ordered(append(shown, ended...))
}

func (j *Jobs) listing(index *store.Index, counted, shown []*store.Entry) job.Listing {
	listing := job.Listing{
		Version: job.Version, Host: selection.Host(), Time: time.Now().UTC(),
		Jobs: make([]job.Job, len(shown)), Counts: count(counted),
	}
	if left := timeLeft(index, counted); left > 0 {
		listing.EstimatedEnd = devices.Known(listing.Time.Add(left))
	}
	status := j.status()
	awaited, ahead := map[*store.Batch]int{}, index.Ahead()
	for i, e := range shown {
		listed := &listing.Jobs[i]
		if *listed = index.Job(e); e.State != job.Queued || listed.Reason != "" {
			continue
		}
		if _, known := awaited[e.Batch]; !known {
			s, _ := index.Submission(e.Batch)
			awaited[e.Batch] = index.Dependencies(s, nil).Awaited
		}
		if listed.Reason, listed.Claim = status.Waiting[e.ID], status.Claims[e.ID]; awaited[e.Batch] > 0 {
			listed.Reason = fmt.Sprint("after job ", awaited[e.Batch])
		} else if id := ahead(e); id > 0 {
			listed.Reason = fmt.Sprint("after job ", id)
		}
	}
	return listing
}

func count(entries []*store.Entry) map[job.State]int {
	counts := map[job.State]int{}
	for _, e := range entries {
		counts[e.State]++
	}
	return counts
}

// waiting returns, by id, what queued jobs wait for.
// status says what the queued jobs wait for.
func (j *Jobs) status() runner.Status {
	if j.slurm != nil {
		return runner.Status{Waiting: j.slurm.Waiting()}
	}
	status, _ := runner.Ask(j.setting.Channel)
	return status
}

func (j *Jobs) problems(index *store.Index, resume bool) (problems []string) {
	if j.slurm == nil {
		problems = j.runnerProblems(index, resume)
	} else if j.syncErr != nil {
		problems = []string{"cannot record what has become of the jobs: " + j.syncErr.Error()}
	} else if problem := j.slurm.Problem(index); problem != "" {
		problems = []string{problem}
	}
	if index.Damaged > 0 {
		problems = append(problems, fmt.Sprintf("skipped %s in %s; devtop clean drops such records", text.Count(index.Damaged, "damaged record"), j.store.Dir))
	}
	return problems
}

func (j *Jobs) runnerProblems(index *store.Index, resume bool) (problems []string) {
	queued := 0
	for _, e := range index.Unfinished() {
		if e.State == job.Queued {
			queued++
		}
	}
	status, alive := runner.Ask(j.setting.Channel)
	if alive && resume && (status.IsOlder() || procinfo.Stopped(status.Process.PID)) {
		_ = j.wake() // the next change reports a failure
	}
	if !alive && index.NeedsRunner() {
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
		problems = append(problems, "no job can start now, and the queue will go on by itself: "+status.Paused)
	}
	if j.store.HasDeferred() {
		problems = append(problems, "cannot write in "+j.store.Dir+", so jobs that you have cancelled still show as they were; they will not start")
	}
	if unrecorded := supervisor.Unrecorded(j.setting.Channel); unrecorded != "" {
		problems = append(problems, unrecorded)
	}
	if failure := supervisor.NotifyFailure(j.setting.Channel); failure != "" {
		problems = append(problems, failure)
	}
	return problems
}

// Faults returns what keeps jobs from starting or from being recorded.
func (j *Jobs) Faults() []string {
	if !j.Exists() {
		return nil
	}
	listing, err := j.List(job.Query{IDs: []int{}})
	if err = cmp.Or(err, j.store.CheckRoom()); err != nil {
		return append(listing.Problems, "no job can start or be recorded: "+err.Error())
	}
	return listing.Problems
}
