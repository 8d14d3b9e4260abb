package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
)

const (
	// A job has hung if its devices and its log have both rested for this long.
	longestSilence = 10 * time.Minute
	sampleTime     = 2 * time.Second
	// Sampling starts at most this long before the time limit, so that it neither delays that nor sees the job end.
	limitLead = 3 * time.Second
)

// stackSaver saves where a submitted job stands: once if it hangs, and once before its time limit.
type stackSaver struct {
	job     tree.Tree
	keys    []string
	log     *os.File
	results store.Results
	// announce is told of a hang.
	announce func(evidence string, saved stacks.Saved)

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	// Only observe uses these.
	live       usage.Live
	logWritten time.Time
	lastActive time.Time
	hung       bool

	// sampledLimit is the last limit that watchLimit acted on.
	sampledLimit time.Duration
	// atLimit is kept only if the job does not end by itself in its last seconds.
	atLimit atomic.Pointer[stacks.Saved]
	// latest is the last snapshot, whose processes are the job's ranks.
	latest atomic.Pointer[devices.Snapshot]
}

func (a Attempt) startStackSaver(r Resources, s *supervision, log *os.File) *stackSaver {
	saver := &stackSaver{job: s.job, keys: a.Keys, log: log, results: r.Store.Results(a.ID, a.Number)}
	saver.announce = func(evidence string, saved stacks.Saved) { a.announceHang(saver.ctx, r, s.say, evidence, saved) }
	saver.ctx, saver.cancel = context.WithCancel(context.Background())
	return saver
}

// watchLimit is called every second, as the limit can be changed while the job runs.
func (s *stackSaver) watchLimit(limit Limit) {
	left := limit.Time - time.Since(limit.Since)
	if limit.Time == 0 || limit.Time == s.sampledLimit || left > limitLead || left <= 0 {
		return
	}
	s.sampledLimit = limit.Time
	s.working.Go(func() { s.atLimit.Store(new(s.sample(stacks.TimeLimit, left*3/4))) })
}

// observe is given each snapshot of the job's devices.
func (s *stackSaver) observe(snapshot *devices.Snapshot) {
	if s.latest.Store(snapshot); s.hung {
		return
	}
	evidence := s.findHang(snapshot)
	if s.hung = evidence != ""; s.hung {
		s.working.Go(func() {
			if saved := s.sample(stacks.Hang, sampleTime); s.ctx.Err() == nil {
				_ = s.results.AddStacks(saved) // the message has the first line too
				s.announce(evidence, saved)
			}
		})
	}
}

// findHang returns why the job seems to hang, or "".
func (s *stackSaver) findHang(snapshot *devices.Snapshot) string {
	s.live.Add(snapshot)
	active := s.lastActive.IsZero() || len(s.keys) == 0
	for _, key := range s.keys {
		verdict := s.live.Of(key).Verdict
		if verdict == usage.Stuck {
			return "its device is stuck"
		}
		active = active || verdict != usage.Idle
	}
	if info, err := s.log.Stat(); err == nil && !info.ModTime().Equal(s.logWritten) {
		s.logWritten, active = info.ModTime(), true
	}
	if active {
		s.lastActive = snapshot.Time
	}
	if snapshot.Time.Sub(s.lastActive) < longestSilence {
		return ""
	}
	return "its devices have been idle and its log silent for " + units.Typed(longestSilence)
}

func (s *stackSaver) sample(occasion stacks.Occasion, length time.Duration) stacks.Saved {
	ctx, cancel := context.WithTimeout(s.ctx, length)
	defer cancel()
	members := s.job.PIDs()
	ranks, _ := onDevices(s.latest.Load(), s.keys, members)
	if len(ranks) == 0 {
		ranks = stacks.GuessRanks(members)
	}
	saved, sampler := stacks.Saved{Occasion: occasion, Time: time.Now().UTC()}, stacks.Sampler{Supervises: true}
	sampler.Round(ctx, ranks)
	saved.Answer, _ = sampler.Answer(ranks, 0)
	return saved
}

// stop must come after the last call of observe.
func (s *stackSaver) stop(why cause) {
	s.cancel()
	s.working.Wait()
	atLimit := why == timedOut || why == terminated // Slurm's own limit may come a moment sooner
	if saved := s.atLimit.Load(); atLimit && saved != nil && len(saved.Lines()) > 0 {
		_ = s.results.AddStacks(*saved) // the job's end matters more
	}
}

func (a Attempt) announceHang(ctx context.Context, r Resources, say func(string), evidence string, saved stacks.Saved) {
	j := job.Job{ID: a.ID, Name: a.Submission.Name}
	_ = r.Store.Visit(a.ID, func(e *store.Entry) { j = e.Job() })
	j.State, j.SavedStacks = job.Running, []stacks.Saved{saved} // on Slurm, the journal may not have its start yet
	message := j.Title() + " seems to hang: " + evidence
	if len(saved.Stacks) > 0 {
		message += fmt.Sprint("; ", saved.Stacks[0])
	}
	say(message)
	err := send(ctx, r.Notify(), notify.JobHung, message, j)
	if err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ECHILD) { // it may be collected as one of the job's orphans
		say(err.Error())
	}
}
