package local

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/machine/remote"
)

func slurmClient() slurm.Client { return slurm.Client{Env: Inherited()} }

// slurmSite is the real cluster.
type slurmSite struct {
	slurm.Client
	request  machine.ClusterRequest
	interval time.Duration
}

func (s slurmSite) Jobs(ctx context.Context) ([]slurm.Job, error) {
	return s.Client.Jobs(ctx, s.request.Job)
}

func (s slurmSite) Dial(step slurm.Step) (machine.Service, machine.Stream) {
	node := remote.New(remote.Host{Name: step.Node, Program: s.request.Program, Step: &remote.Step{Step: step, Client: s.Client}}, func(string) {})
	return node, node.Watch(machine.WatchRequest{Interval: s.interval})
}

// Site returns the cluster that this host is a login node of. Its nodes are read at that interval.
func (m *Machine) Site(r machine.ClusterRequest, interval time.Duration) (_ cluster.Site, err error) {
	if r.Job != "" && !slurm.IsJobID(r.Job) {
		return nil, machine.Invalidf("--slurm-job takes an id as squeue shows it, such as 120 or 120_7, not %q", text.Clip(r.Job, 40))
	}
	if m.Demo {
		return demo.Cluster{Service: m, System: m.System(), Interval: interval, Only: r.Job}, nil
	}
	if _, err := exec.LookPath("squeue"); err != nil {
		return nil, fmt.Errorf("%w: squeue is not on the PATH. Try this on a login node, or add --demo", slurm.ErrAbsent)
	}
	if r.Program == "" { // this very file, as homes are shared
		r.Program, err = self.Path()
	}
	return slurmSite{slurmClient(), r, interval}, err
}

// Cluster implements [machine.Service].
func (m *Machine) Cluster(ctx context.Context, r machine.ClusterRequest) (machine.Cluster, error) {
	jobs, nodes, err := askNodes(ctx, m, r, time.Second, func(node *cluster.Narrowed) (machine.Node, error) {
		s, err := node.Next(ctx)
		return machine.Node{Title: node.Title, Snapshot: s}, err
	})
	return machine.Cluster{Jobs: jobs, Nodes: nodes}, err
}

// askNodes calls ask for all nodes of the user's running jobs at once, and returns the answers in order.
func askNodes[T any](ctx context.Context, m *Machine, r machine.ClusterRequest, interval time.Duration, ask func(*cluster.Narrowed) (T, error)) (jobs []slurm.Job, answers []T, _ error) {
	site, err := m.Site(r, interval)
	if err != nil {
		return nil, nil, err
	}
	q := cluster.Read(ctx, site)
	if q.Err != nil {
		return nil, nil, q.Err
	}
	defer q.Close()
	nodes := q.Nodes()
	all, errs := make([]T, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() { all[i], errs[i] = ask(&cluster.Narrowed{Node: node}) })
	}
	asking.Wait()
	var failures machine.Failures
	for i, err := range errs {
		if err == nil {
			answers = append(answers, all[i])
		} else {
			failures = append(failures, fmt.Errorf("%s: %w", nodes[i].Title, err))
		}
	}
	unwatched := 0
	for _, j := range q.Jobs {
		if jobs = append(jobs, j.Job); j.Err != nil {
			failures = append(failures, fmt.Errorf("job %s: %w", j.Label, j.Err))
		} else if j.Running() {
			unwatched += len(j.Nodes) - len(j.Watched)
		}
	}
	if unwatched > 0 {
		m.Warn(fmt.Sprintf("left out %s after the first %d; --slurm-job picks a job", text.Count(unwatched, "node"), cluster.MaxNodes))
	}
	if len(jobs) == 0 && r.Job != "" {
		return nil, nil, fmt.Errorf("job %s is not in Slurm's queue: it may have ended", r.Job)
	} else if len(nodes)+len(failures) == 0 {
		m.Warn("none of your Slurm jobs is running")
	}
	return jobs, answers, failures.Err()
}
