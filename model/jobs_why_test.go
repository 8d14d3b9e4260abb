package model

import (
	"context"
	"errors"
	"testing"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
	"github.com/devtop/devtop/internal/usage/why"
)

// stalled is a sweep whose job 3 waits for its loader.
type stalled struct{ *sweep }

func (s stalled) Why(_ context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	if r.Job != "3" || !r.Quiet {
		return nil, errors.New("it has no GPU to explain")
	}
	var d why.Device
	d.ID, d.Verdict = "cuda:2", usage.Starved
	d.Evidence, d.Advice = "idle 70% of 5s", "give the loader more workers"
	d.Stacks = []stacks.Stack{{Share: 0.71, File: "train.py", Line: 42, Inside: "DataLoader.__next__"}}
	return []machine.Explanation{{Report: why.Report{Devices: []why.Device{d}}}}, nil
}

func (s stalled) Jobs(ctx context.Context, q job.Query) ([]job.Listing, error) {
	if len(q.Jobs) == 0 {
		return s.sweep.Jobs(ctx, q)
	}
	j := s.jobs[2]
	j.SavedStacks = []stacks.Saved{{Occasion: stacks.Hang, Answer: stacks.Answer{Stacks: []stacks.Stack{{Share: 1, File: "eval.py", Line: 12}}}}}
	return []job.Listing{{Jobs: []job.Job{j}}}, nil
}

func TestAKeyShowsTheLineThatAJobWaitsOn(t *testing.T) {
	t.Parallel()
	monitor(t, Options{Hosts: []Host{{Service: stalled{newSweep()}}}}, func(r *rig) {
		r.show(screentest.Idle(4, 0))
		r.press("J")
		r.press("w")
		r.see("71% of the time at train.py:42, in DataLoader.__next__")
		r.see("when it seemed to hang")
		r.see("100% of the time at eval.py:12")
		r.see("next", "give the loader more workers")
		r.press("esc", "j", "w")
		r.see("it has no GPU to explain")
		r.press("esc", "home", "w")
		r.see("that key is for one job")
	})
}
