package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/machine"
)

type site struct {
	jobs   []slurm.Job
	err    error
	dialed int
}

func (s *site) Jobs(context.Context) ([]slurm.Job, error) { return s.jobs, s.err }
func (s *site) Dial(slurm.Step) (machine.Service, machine.Stream) {
	s.dialed++
	return nil, nil
}

func (*site) Steps(_ context.Context, j slurm.Job) ([]slurm.Step, error) {
	return []slurm.Step{{Job: j.ID, Node: "n1"}}, nil
}

func TestALargeSweepIsWatchedInPartAndThroughSilence(t *testing.T) {
	s := &site{}
	for id := range 10 * MaxNodes {
		s.jobs = append(s.jobs, slurm.Job{ID: fmt.Sprint(id), State: "RUNNING", NodeList: "n1"})
	}
	first := Read(t.Context(), s)
	if s.dialed != MaxNodes {
		t.Fatalf("%d steps were started", s.dialed)
	}

	s.err = slurm.ErrSilent
	q := first.next(t.Context(), s, nil)
	if q.Err == nil || !q.Time.Equal(first.Time) || !slices.Equal(q.Nodes(), first.Nodes()) {
		t.Errorf("a silent controller leaves %d nodes, and the error %v", len(q.Nodes()), q.Err)
	}

	s.jobs, s.err = s.jobs[20:], nil
	q = q.next(t.Context(), s, nil)
	if s.dialed != MaxNodes+20 || len(q.Nodes()) != MaxNodes || !slices.Equal(q.Nodes()[:MaxNodes-20], first.Nodes()[20:]) {
		t.Errorf("after 20 have ended, %d steps were started and %d nodes are watched", s.dialed, len(q.Nodes()))
	}
	if ended := q.Jobs[len(s.jobs):]; len(ended) != maxEnded || ended[0].Status() != "ended" {
		t.Errorf("the lines for ended jobs are %+v", ended)
	}
}
