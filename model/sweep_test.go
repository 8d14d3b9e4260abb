package model

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/internal/usage"
)

// sweep is a user's jobs on one host. It notes what it is asked.
type sweep struct {
	machine.Service
	jobs []job.Job
	logs map[int]string
	err  error

	mu  sync.Mutex
	did []string
	// asked counts the listings, listed their jobs, and read the bytes of logs.
	asked, listed, read int
	opened              map[int]bool
	plotted             []int
}

func newSweep() *sweep {
	s := &sweep{opened: map[int]bool{}, logs: map[int]string{
		3: "loading\nepoch 1 loss 2.31\n",
		2: "Traceback (most recent call last):\n\tFile \"train.py\", line 88\ntorch.OutOfMemoryError: CUDA out of memory\n",
	}}
	for i, state := range []job.State{job.Done, job.Failed, job.Running, job.Queued, job.Queued, job.Cancelled} {
		lr := fmt.Sprint("0.", i+1)
		j := job.Job{
			ID: i + 1, Name: "lr", State: state, Command: "python train.py --lr " + lr, Params: map[string]string{"lr": lr},
			Submitted: screentest.Start.Add(-time.Hour),
		}
		if i < 3 {
			j.Devices, j.Attempts = []string{"cuda:2", "cuda:3"}, 1
			j.Started = devices.Known(screentest.Start.Add(-50 * time.Minute))
		}
		if i < 2 {
			j.Ended, j.Verdict = devices.Known(screentest.Start.Add(-10*time.Minute)), usage.Starved
			j.PeakMemoryBytes, j.MeanUtilizationPercent = devices.Known[uint64](70<<30), devices.Known(41.0)
		}
		s.jobs = append(s.jobs, j)
	}
	s.jobs[0].Progress, s.jobs[0].Metrics = devices.Known(1.0), joblog.Metrics{"loss": 0.2, "val_loss": 0.25}
	s.jobs[1].Reason = "CUDA out of memory"
	s.jobs[2].Progress, s.jobs[2].Metrics = devices.Known(0.6), joblog.Metrics{"loss": 0.4, "val_loss": 0.5}
	s.jobs[2].EstimatedEnd = devices.Known(screentest.Start.Add(33 * time.Minute))
	return s
}

func (s *sweep) Jobs(_ context.Context, q job.Query) ([]job.Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, ended := job.Listing{Time: screentest.Start, Counts: map[job.State]int{}}, 0
	for _, j := range s.jobs {
		if l.Counts[j.State]++; j.State.Ended() {
			if j.Ended.Or(l.Time).Before(q.EndedSince) {
				continue
			} else if ended++; ended > cmp.Or(q.MaxEnded, job.RecentJobs) {
				continue
			}
		}
		if j.State == job.Queued && q.MaxQueued > 0 && l.Counts[job.Queued] > q.MaxQueued {
			continue
		}
		l.Jobs = append(l.Jobs, j)
	}
	s.asked, s.listed = s.asked+1, s.listed+len(l.Jobs)
	return []job.Listing{l}, s.err
}

func (s *sweep) Log(_ context.Context, q job.LogQuery) (job.Chunk, error) {
	id, _ := strconv.Atoi(q.Jobs[0])
	size := int64(len(s.logs[id]))
	offset, length := q.Span(size)
	s.read, s.opened[id] = s.read+int(length), true
	return job.Chunk{Attempt: s.jobs[id-1].Attempts, Offset: offset, Size: size, Data: []byte(s.logs[id][offset : offset+length])}, s.err
}

// History has each metric fall to its last value.
func (s *sweep) History(_ context.Context, r job.Selection) ([]job.History, error) {
	id, _ := strconv.Atoi(r.Jobs[0])
	s.plotted = append(s.plotted, id)
	j, history := s.jobs[id-1], job.History{ID: id}
	for _, name := range slices.Sorted(maps.Keys(j.Metrics)) {
		series := joblog.Series{Name: name}
		for i := range 11 {
			series.Points = append(series.Points, joblog.Point{
				Progress: devices.Known(j.Progress.Or(1) * float64(i) / 10), Value: j.Metrics[name] + joblog.Value((10-i)*(10-i))/50,
			})
		}
		history.Series = append(history.Series, series)
	}
	return []job.History{history}, s.err
}

func (s *sweep) note(what string, ids []string) error {
	s.did = append(s.did, fmt.Sprint(what, ids))
	return s.err
}

func (s *sweep) want(r *rig, did ...string) {
	r.Helper()
	if !slices.Equal(s.did, did) {
		r.Errorf("did %q, want %q", s.did, did)
	}
}

func (s *sweep) Cancel(_ context.Context, r machine.CancelRequest) (machine.Cancelled, error) {
	return machine.Cancelled{}, s.note("cancel", r.Jobs)
}

func (s *sweep) Bump(_ context.Context, r job.Selection) ([]int, error) {
	return nil, s.note("bump", r.Jobs)
}

func (s *sweep) Retry(_ context.Context, r machine.RetryRequest) ([]int, error) {
	return []int{7}, s.note("retry", r.Jobs)
}

// onJobsPage runs test with the page open. Each call of tick is a snapshot, which brings a fetch.
func onJobsPage(t *testing.T, test func(r *rig, s *sweep, tick func())) {
	t.Parallel()
	s := newSweep()
	monitor(t, Options{Hosts: []Host{{Service: s}}}, func(r *rig) {
		tick := func() { r.show(screentest.Idle(4, 0)) }
		tick()
		r.press("J")
		test(r, s, tick)
	})
}
