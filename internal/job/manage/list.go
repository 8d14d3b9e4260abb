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
	if q.IDs != nil {
		q.Jobs, q.All = nil, true
	}
	err = j.read(q.Jobs, func(counted []*store.Entry) error {
		if q.IDs != nil {
			counted = nil
			for _, id := range q.IDs {
				counted = append(counted, j.index.Range(id, id)...)
			}
			counted = store.Ordered(counted)
		}
		if len(q.States) > 0 {
			counted = store.Only(counted, q.States...)
		}
		shown := j.limit(counted, q)
		listing = job.Listing{
			Version: job.Version, Host: selection.Host(), Time: time.Now().UTC(),
			Jobs: j.describe(shown), Counts: count(counted), Problems: j.problems(q.Resume),
		}
		if left := timeLeft(counted); left > 0 {
			listing.EstimatedEnd = devices.Known(listing.Time.Add(left))
		}
		place := 0
		for e := range j.index.In(job.Queued, job.Paused) {
			place++
			if i, listed := slices.BinarySearchFunc(shown, e, store.ByID); listed {
				listing.Jobs[i].Place = place
			}
		}
		if q.CodeNews {
			listing.Code = job.CodeNews{Older: j.olderCode(counted), Mixed: j.mixedCode(listing.Jobs)}
		}
		if len(shown) == 1 {
			listing.Jobs[0].SavedStacks = shown[0].Results().Stacks()
		}
		return nil
	})
	return listing, err
}

// ByClaim returns the jobs that have a lock or a place in the machine's queue, by its id.
func (j *Jobs) ByClaim() map[string]job.Job {
	claimed := map[string]job.Job{}
	if !j.Exists() {
		return claimed
	}
	_ = j.read(nil, func([]*store.Entry) error { // devtop jobs reports a fault
		places := j.status().Claims
		for _, listed := range j.describe(store.Where(j.index.Unfinished(), func(e *store.Entry) bool { return e.State == job.Running || places[e.ID] != "" })) {
			claimed[listed.Claim] = listed
		}
		return nil
	})
	return claimed
}

// limit returns those of the entries that the query shows.
func (j *Jobs) limit(entries []*store.Entry, q job.Query) (shown []*store.Entry) {
	ended := store.Where(entries, func(e *store.Entry) bool { return e.State.Ended() && !e.Ended().Before(q.EndedSince) })
	if most := cmp.Or(max(q.MaxEnded, 0), job.RecentJobs); !q.All && len(q.Jobs) == 0 && len(ended) > most {
		slices.SortFunc(ended, store.ByEnd)
		ended = ended[len(ended)-most:]
	}
	queued := 0
	for _, e := range j.index.Unfinished() {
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

// describe also says what the queued jobs wait for.
func (j *Jobs) describe(entries []*store.Entry) []job.Job {
	jobs, status := make([]job.Job, len(entries)), j.status()
	awaited, ahead := map[*store.Batch]int{}, j.index.Ahead()
	for i, e := range entries {
		listed := &jobs[i]
		if *listed = e.Job(); e.State != job.Queued {
			continue
		}
		if _, known := awaited[e.Batch]; !known {
			awaited[e.Batch] = j.index.Dependencies(e.Submission(), nil).Awaited
		}
		reason := status.Waiting[e.ID]
		if id := cmp.Or(awaited[e.Batch], ahead(e)); id > 0 {
			reason = fmt.Sprint("after job ", id)
		}
		listed.Reason, listed.Claim = cmp.Or(listed.Reason, reason), status.Claims[e.ID]
	}
	return jobs
}

func count(entries []*store.Entry) map[job.State]int {
	counts := map[job.State]int{}
	for _, e := range entries {
		counts[e.State]++
	}
	return counts
}

// status says what the queued jobs wait for.
func (j *Jobs) status() runner.Status {
	if j.slurm != nil {
		return runner.Status{Waiting: j.slurm.Waiting()}
	}
	status, _ := runner.Ask(j.host.Channel)
	return status
}

func (j *Jobs) problems(resume bool) (problems []string) {
	if j.slurm == nil {
		problems = j.runnerProblems(resume)
	} else if j.syncErr != nil {
		problems = []string{"cannot record what has become of the jobs: " + j.syncErr.Error()}
	} else if problem := j.slurm.Problem(j.index); problem != "" {
		problems = []string{problem}
	}
	if j.index.Damaged > 0 {
		problems = append(problems, fmt.Sprintf("skipped %s in %s; devtop clean drops such records", text.Count(j.index.Damaged, "damaged record"), j.store.Dir))
	}
	return problems
}

func (j *Jobs) runnerProblems(resume bool) (problems []string) {
	status, alive := runner.Ask(j.host.Channel)
	if alive && resume && (status.IsOlder() || procinfo.Stopped(status.Process.PID)) {
		_ = j.wake() // the next change reports a failure
	}
	if !alive && j.index.NeedsRunner() {
		remedy := "devtop jobs starts one"
		if resume {
			remedy = "started one"
			if err := j.wake(); err != nil {
				remedy = err.Error()
			}
		}
		if queued := count(j.index.Unfinished())[job.Queued]; queued > 0 {
			problems = append(problems, fmt.Sprintf("%s queued with no runner; %s", text.Count(queued, "job"), remedy))
		}
	}
	if status.Paused != "" {
		problems = append(problems, "no job can start now, and the queue will go on by itself: "+status.Paused)
	}
	if j.store.HasDeferred() {
		problems = append(problems, "cannot write in "+j.store.Dir+", so jobs that you have cancelled still show as they were; they will not start")
	}
	return append(problems, supervisor.Problems(j.host.Channel)...)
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
