package runner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// maxCandidates bounds the runner's places in the machine's queue.
const maxCandidates = 32

// untriedLength is how long a job is taken to run while none of its sweep is done.
const untriedLength = time.Hour

// candidate is the first job that could start among those that want the same devices.
type candidate struct {
	entry      *store.Entry
	submission *store.Submission
	command    store.Command
	// likely is how long it will probably run, if it has no time limit.
	likely time.Duration
	// behind counts the other queued jobs that want those devices.
	behind int
}

// program is what other users see of the command: never its arguments.
func (c candidate) program() string {
	if len(c.command.Args) > 0 {
		return string(c.command.Args[0])
	}
	return "sh"
}

// compete reports whether two wants may have a device in common.
func compete(a, b store.Want) bool {
	gpu := func(id string) string { whole, _, _ := strings.Cut(id, "/"); return whole }
	inB := func(id string) bool {
		return slices.ContainsFunc(b.Devices, func(other string) bool { return gpu(other) == gpu(id) })
	}
	return !a.CPU && !b.CPU && (len(a.Devices) == 0 || len(b.Devices) == 0 || slices.ContainsFunc(a.Devices, inB))
}

// candidates returns the jobs to ask devices for, in their order.
func (r *runner) candidates() (next []candidate) {
	running, freeCores := map[int]int{}, r.cores
	for e := range r.index.In(job.Running) {
		s := e.Submission()
		if running[cmp.Or(s.Group, e.Batch.First)]++; s.Want.CPU && s.MaxParallel == 0 {
			freeCores -= r.coresFor(s)
		}
	}
	var last *store.Batch
	ahead := r.index.Ahead()
	for e := range r.index.In(job.Queued) {
		if e.Batch == last || ahead(e) > 0 {
			continue
		}
		last = e.Batch
		s, err := e.Batch.Submission()
		switch {
		case err != nil || slices.ContainsFunc(next, func(c candidate) bool { return c.submission.Want.Equal(s.Want) }):
			continue
		case s.MaxParallel > 0 && running[cmp.Or(s.Group, e.Batch.First)] >= s.MaxParallel, r.index.Dependencies(s, nil) != store.Dependencies{}:
			continue
		case s.Want.CPU && s.MaxParallel == 0 && r.coresFor(s) > freeCores: // no lock holds a sweep on the CPU back
			freeCores = 0
			continue
		}
		if command, err := e.Command(); err == nil {
			next = append(next, candidate{entry: e, submission: s, command: command, likely: cmp.Or(e.Batch.LongestDone, untriedLength)})
		}
		if len(next) == maxCandidates {
			break
		}
	}
	r.countBehind(next)
	return next
}

func (r *runner) countBehind(next []candidate) {
	var last *store.Batch
	i := -1
	for e := range r.index.In(job.Queued) {
		if e.Batch != last {
			last, i = e.Batch, slices.IndexFunc(next, func(c candidate) bool { return c.submission.Want.Equal(e.Submission().Want) })
		}
		if i >= 0 && e != next[i].entry {
			next[i].behind++
		}
	}
}

func (r *runner) coresFor(s *store.Submission) int { return min(max(s.Threads, 1), r.cores) }

// hopeless returns the end of a queued job that will get no device, or else the zero value.
func (r *runner) hopeless(e *store.Entry) store.End {
	s := e.Submission()
	switch place := r.waiters.progressOf(s.Want); {
	case place.cancelled:
		return store.End{State: job.Cancelled, Reason: "root took it out of the machine's queue"}
	case s.Timeout > 0 && time.Since(e.Batch.WaitingSince) > s.Timeout && place.reason != "": // as with run, it first gets to ask once
		return store.End{State: job.Failed, Reason: "it got no device within its --timeout of " + units.Typed(s.Timeout)}
	}
	return store.End{}
}

// pauseFailing returns the lines that pause the rest of each sweep that has had its --max-failures.
func (r *runner) pauseFailing() (lines store.Lines) {
	for e := range r.index.In(job.Queued) {
		if most := e.Submission().MaxFailures; most > 0 && e.Batch.Failures >= most {
			lines.Pause(e.ID, e.Batch.Failures)
		}
	}
	return lines
}

func (c candidate) request() devices.Request {
	request := c.submission.Want.Request()
	request.Note, request.Command = c.submission.Note, c.program()
	request.TimeLimit, request.Likely = c.submission.TimeLimit, c.likely
	request.Wait, request.OnlyFree = true, true
	request.Supervised = true
	return request
}
