package why

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
)

// StackSource is a [stacks.Sampler], or the demo's.
type StackSource interface {
	Round(ctx context.Context, ranks []int)
	Answer(ranks []int, busy float64) (_ stacks.Answer, advice string)
}

// heldBack reports whether a line of Python may be why the device does so little.
func heldBack(d Device) bool {
	return d.MayHang || slices.Contains([]usage.Verdict{usage.Starved, usage.Waiting, usage.Stuck, usage.Idle}, d.Verdict)
}

// localRanks leaves out a PID that is another namespace's, and so may name any process here.
func localRanks(s *devices.Snapshot, job *devices.Job) (ranks []int) {
	for i := range s.Devices {
		for _, p := range s.Devices[i].Processes {
			if (p.Birth != 0 || s.Simulated != "") && slices.ContainsFunc(job.Ranks, func(r devices.Rank) bool { return r.PID == p.PID }) {
				ranks = append(ranks, p.PID)
			}
		}
	}
	return ranks
}

// suspects returns the ranks that are worth sampling. A job is left alone once it is seen to work well.
func (q *Question) suspects() (ranks []int) {
	report, _ := q.summary() // the final report has the error
	for _, d := range report.Devices {
		if d.Job != nil && (heldBack(d) || d.Verdict == usage.Unknown) {
			ranks = append(ranks, d.Job.ranks...)
		}
	}
	return ranks
}

// sampleStacks samples in the background. update tells it of the snapshots so far, and stop waits for it.
func (q *Question) sampleStacks(ctx context.Context) (update, stop func()) {
	if q.Stacks == nil {
		return func() {}, func() {}
	}
	const shortestRound = 250 * time.Millisecond
	var ranks atomic.Pointer[[]int]
	update = func() { ranks.Store(new(q.suspects())) }
	update()
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			began := time.Now()
			q.Stacks.Round(ctx, *ranks.Load())
			_ = clock.Sleep(ctx, shortestRound-time.Since(began))
		}
	}()
	return update, func() {
		cancel()
		<-stopped
	}
}

func (q *Question) addStacks(d *Device) {
	if q.Stacks == nil || d.Job == nil || !heldBack(*d) {
		return
	}
	busy := 0.0
	if d.Verdict == usage.Starved { // any other load is that of a rank that spins
		busy = d.MeanUtilizationPercent.Or(0) / 100
	}
	var advice string
	d.Answer, advice = q.Stacks.Answer(d.Job.ranks, busy)
	// No change to the line mends these.
	if !slices.ContainsFunc(d.Findings, func(f usage.Finding) bool { return f.Kind == usage.Throttled || f.Kind == usage.Disk }) {
		d.Advice = cmp.Or(advice, d.Advice)
	}
}
