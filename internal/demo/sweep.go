package demo

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/usage"
)

const (
	// FirstJob leaves the usual ids to the jobs that the user really submits.
	FirstJob  = 901
	sweepName = "resnet"
	// The sweep starts again each period, so far along that its best and its worst runs have ended.
	sweepPeriod    = 20 * time.Minute
	sweepHeadStart = 17 * time.Minute
)

// sweepGPUs are free whenever the sweep gives way.
var sweepGPUs = [...]int{3, 6}

type fate int

const (
	converges fate = iota
	diverges
	runsOutOfMemory
)

// trial is one job of the sweep.
type trial struct {
	lr    string
	batch int
	gpu   int
	// start counts from the sweep's.
	start, length time.Duration
	// floor is the loss that it tends to, and pace how fast.
	floor, pace float64
	fate        fate
}

var trials = []trial{
	{"0.1", 64, 3, 0, 8 * time.Minute, 1.2, 12, diverges},
	{"0.03", 128, 6, 0, 7 * time.Minute, 0.72, 9, converges},
	{"0.03", 1024, 6, 7 * time.Minute, 20 * time.Second, 0, 0, runsOutOfMemory},
	{"0.01", 256, 6, 440 * time.Second, 340 * time.Second, 0.09, 6, converges},
	{"0.01", 64, 3, 8 * time.Minute, 8 * time.Minute, 0.42, 5.5, converges},
	{"0.003", 128, 6, 13 * time.Minute, 8 * time.Minute, 0.46, 3.4, converges},
	{"0.003", 64, 3, 16 * time.Minute, 8 * time.Minute, 0.8, 3.8, converges},
	{"0.001", 128, 6, 21 * time.Minute, 8 * time.Minute, 0.75, 2, converges},
	{"0.001", 64, 3, 24 * time.Minute, 8 * time.Minute, 1, 2.2, converges},
	{"0.0003", 128, 6, 29 * time.Minute, 9 * time.Minute, 1, 1.2, converges},
	{"0.0003", 64, 3, 32 * time.Minute, 8 * time.Minute, 1.2, 1.2, converges},
	{"0.0001", 128, 6, 38 * time.Minute, 8 * time.Minute, 1.4, 0.8, converges},
}

func sweepStart(now time.Time) time.Time { return now.Truncate(sweepPeriod).Add(-sweepHeadStart) }

func (t trial) command() string { return fmt.Sprintf("python train.py --lr %s --bs %d", t.lr, t.batch) }

func (t trial) memoryMiB() float64 { return min(9000+140*float64(t.batch), 80600) }

// sweepRanks returns the processes of the trials that run now. They are the viewer's.
func sweepRanks(now time.Time) (running []rank) {
	for i, t := range trials {
		if since := sweepStart(now).Add(t.start); !now.Before(since) && now.Before(since.Add(t.length)) {
			running = append(running, rank{
				gpu: t.gpu, pid: pidOf(i), user: account.Name(os.Geteuid()), command: t.command(), since: since, memoryMiB: t.memoryMiB(),
				load: func(seconds float64) float64 { return training(seconds + float64(3*t.gpu)) }, filled: 0.84, workers: 4, workerCPU: 30,
			})
		}
	}
	return running
}

func pidOf(trial int) int { return firstPID + 3000 + 10*trial }

// Sweep is a simulated sweep of the viewer's. Its results come from its logs, as a real one's do.
type Sweep struct {
	now   func() time.Time
	locks *lockfile.Dir

	mu      sync.Mutex
	started time.Time
	logs    []*trialLog
}

// NewSweep returns the sweep, which gives way to the real requests in the demo's lock directory.
func NewSweep(locks *lockfile.Dir) *Sweep { return &Sweep{now: time.Now, locks: locks} }

// Backend returns the simulated GPUs with the sweep on two of them.
func (s *Sweep) Backend() devices.Backend {
	return backend{now: s.now, sweeps: func() bool { return !s.givesWay() }}
}

// givesWay reports whether a real request waits, which could be for ever, or has one of the sweep's GPUs.
func (s *Sweep) givesWay() bool {
	entries, _ := s.locks.Scan(lockfile.Hold, lockfile.Lease, lockfile.Wait) // the snapshot reports a fault
	return slices.ContainsFunc(entries, func(e lockfile.Entry) bool {
		return e.Kind == lockfile.Wait || slices.ContainsFunc(sweepGPUs[:], func(gpu int) bool { return slices.Contains(e.Devices, gpuKey(gpu)) })
	})
}

// Select returns the ids of the sweep's jobs that the words name, or all of them for no word.
func (*Sweep) Select(words ...string) (ids []int) {
	selectors, _ := job.ParseSelectors(words) // the real store reports a mistake
	for i := range trials {
		id := FirstJob + i
		named := func(s job.Selector) bool {
			return strings.EqualFold(s.Name, sweepName) || s.First <= id && id <= s.Last
		}
		if len(words) == 0 || slices.ContainsFunc(selectors, named) {
			ids = append(ids, id)
		}
	}
	return ids
}

// catchUp writes the logs up to the present, and returns that. The caller holds the lock.
func (s *Sweep) catchUp() time.Time {
	now := s.now().UTC()
	if started := sweepStart(now); !started.Equal(s.started) {
		s.started, s.logs = started, nil
		for _, t := range trials {
			s.logs = append(s.logs, newTrialLog(t, started.Add(t.start)))
		}
	}
	for _, l := range s.logs {
		l.writeUntil(now)
	}
	return now
}

// List returns those of the jobs from [Sweep.Select] that the query wants.
func (s *Sweep) List(ids []int, q job.Query) job.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, aside := s.catchUp(), s.givesWay()
	listing := job.Listing{Counts: map[job.State]int{}}
	for _, id := range ids {
		j := s.job(id, now, aside)
		if len(q.States) > 0 && !slices.Contains(q.States, j.State) {
			continue
		}
		if listing.Counts[j.State]++; !j.Ended.Or(now).Before(q.EndedSince) {
			listing.Jobs = append(listing.Jobs, j)
		}
		if l := s.logs[id-FirstJob]; !l.ended && !aside {
			listing.EstimatedEnd = devices.Known(l.started.Add(l.length))
		}
	}
	return listing
}

func (s *Sweep) job(id int, now time.Time, aside bool) job.Job {
	l := s.logs[id-FirstJob]
	j := job.Job{
		ID: id, Name: sweepName, State: job.Queued, Command: l.command(), Directory: "/simulated", Devices: []string{},
		Submission: FirstJob, Submitted: s.started, Verdict: usage.Unknown, Findings: []usage.Finding{},
		Params: map[string]string{"lr": l.lr, "bs": fmt.Sprint(l.batch)}, Metrics: joblog.Metrics{},
	}
	end := l.started.Add(l.length)
	if now.Before(l.started) || aside && now.Before(end) {
		j.Place = 1 + len(slices.DeleteFunc(slices.Clone(s.logs[:id-FirstJob]), func(l *trialLog) bool { return l.ended || l.steps > 0 && !aside }))
		return j
	}
	j.State, j.Attempts = job.Running, 1
	j.Started, j.Devices = devices.Known(l.started), []string{gpuID(l.gpu)}
	j.PeakMemoryBytes, j.MeanUtilizationPercent = devices.Known(uint64(l.memoryMiB())*units.MiB), devices.Known(88.0)
	j.SetResults(l.reader.Results(now))
	switch {
	case !l.ended:
		j.PID = devices.Known(pidOf(id - FirstJob))
	case l.fate == runsOutOfMemory:
		j.State, j.ExitCode = job.Failed, devices.Known(1)
		j.Ended, j.Reason = devices.Known(end), l.reader.Cause().Text
		j.MeanUtilizationPercent = devices.Known(4.0)
	default:
		j.State, j.ExitCode = job.Done, devices.Known(0)
		j.Ended, j.Verdict = devices.Known(end), usage.Working
		j.Evidence = "its load was 88%"
	}
	return j
}

// Log returns part of the log of one of its jobs.
func (s *Sweep) Log(id int, q job.LogQuery) job.Chunk {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.job(id, s.catchUp(), false)
	log := s.logs[id-FirstJob].text.String()
	chunk := job.Chunk{ID: id, State: j.State, Attempts: j.Attempts, Attempt: j.Attempts, Size: int64(len(log))}
	start, length := q.Span(chunk.Size)
	chunk.Offset, chunk.Data = start, []byte(log[start:start+length])
	return chunk
}

// History returns the metrics of one of its jobs over time.
func (s *Sweep) History(id int) job.History {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	return job.History{Version: job.Version, ID: id, Series: append([]joblog.Series{}, s.logs[id-FirstJob].reader.History()...)}
}
