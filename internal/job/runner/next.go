package runner

import (
	"cmp"
	"fmt"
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
	unfinished, running, freeCores := r.index.Unfinished(), map[int]int{}, r.cores
	for _, e := range unfinished {
		if e.State == job.Running {
			s, _ := r.index.Submission(e.Batch)
			if running[cmp.Or(s.Group, e.Batch.First)]++; s.Want.CPU && s.MaxParallel == 0 {
				freeCores -= r.coresFor(s)
			}
		}
	}
	var last *store.Batch
	ahead := r.index.Ahead()
	for _, e := range unfinished {
		if e.State != job.Queued || e.Batch == last || ahead(e) > 0 {
			continue
		}
		last = e.Batch
		s, err := r.index.Submission(e.Batch)
		switch {
		case err != nil || slices.ContainsFunc(next, func(c candidate) bool { return c.submission.Want.Equal(s.Want) }):
			continue
		case s.MaxParallel > 0 && running[cmp.Or(s.Group, e.Batch.First)] >= s.MaxParallel, r.index.Dependencies(s, nil) != store.Dependencies{}:
			continue
		case s.Want.CPU && s.MaxParallel == 0 && r.coresFor(s) > freeCores: // no lock holds a sweep on the CPU back
			freeCores = 0
			continue
		}
		if command, err := r.index.Command(e); err == nil {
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
	for _, e := range r.index.Unfinished() {
		if e.State != job.Queued {
			continue
		}
		if e.Batch != last {
			s, err := r.index.Submission(e.Batch)
			last, i = e.Batch, slices.IndexFunc(next, func(c candidate) bool { return err == nil && c.submission.Want.Equal(s.Want) })
		}
		if i >= 0 && e != next[i].entry {
			next[i].behind++
		}
	}
}

func (r *runner) coresFor(s *store.Submission) int { return min(max(s.Threads, 1), r.cores) }

// giveUp ends the queued jobs that will never start, and returns their ids.
func (r *runner) giveUp(w *store.Writer) (ids []int, err error) {
	var lines store.Lines
	var last *store.Batch
	var state job.State
	var reason string
	doomed := map[int]bool{}
	for _, e := range r.index.Unfinished() {
		if e.State != job.Queued || e.Attempts > 0 {
			continue
		}
		if e.Batch != last {
			last = e.Batch
			state, reason = r.fate(e.Batch, doomed)
		}
		if state != job.Queued {
			lines.GiveUp(e.ID, state, reason)
			ids, doomed[e.ID] = append(ids, e.ID), true
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	if err := commit(w, r.index, lines); err != nil {
		return nil, err
	}
	return ids, nil
}

// fate returns the state for a batch's jobs that have never started.
func (r *runner) fate(batch *store.Batch, doomed map[int]bool) (job.State, string) {
	s, err := r.index.Submission(batch)
	if err != nil {
		return job.Queued, ""
	}
	if broken := r.index.Dependencies(s, doomed).Broken; broken != "" {
		return job.Cancelled, broken
	}
	if r.waiters.cancelled(s.Want) {
		return job.Cancelled, "root took it out of the machine's queue"
	}
	// As with run, the timeout never cuts short the first look at the devices.
	if s.Timeout > 0 && time.Since(batch.WaitingSince()) > s.Timeout && r.waiters.refused(s.Want) {
		return job.Failed, fmt.Sprintf("it got no device within its --timeout of %s", units.Typed(s.Timeout))
	}
	return job.Queued, ""
}

func (c candidate) request() devices.Request {
	request := c.submission.Want.Request()
	request.Wait, request.Note, request.Command, request.TimeLimit = true, c.submission.Note, c.program(), c.submission.TimeLimit
	request.OnlyFree, request.Likely = true, c.likely
	request.Supervised = true
	return request
}
