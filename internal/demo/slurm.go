package demo

import (
	"context"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/sampler"
)

// Cluster is a simulated Slurm, whose nodes all show the simulated GPUs.
type Cluster struct {
	// Service and System are the login node's, which stands in for every node.
	Service  machine.Service
	System   *devices.System
	Interval time.Duration
	// Only, if set, is the one job to list.
	Only string
}

// Jobs implements [cluster.Site].
func (c Cluster) Jobs(context.Context) ([]slurm.Job, error) {
	spent := time.Since(time.Now().Truncate(time.Hour)).Truncate(time.Second)
	jobs := []slurm.Job{
		{ID: "48211", Label: "48211", Name: "pretrain", State: "RUNNING", NodeList: "gpu[07-08]", Nodes: []string{"gpu07", "gpu08"}, GPUs: 4, Left: 31*time.Hour - spent},
		{ID: "48230", Label: "48229_0", Name: "lr", State: "RUNNING", NodeList: "gpu12", Nodes: []string{"gpu12"}, GPUs: 1, Left: 4*time.Hour - spent},
		{ID: "48236", Label: "48236", Name: "notebook", State: "RUNNING", NodeList: "gpu12", Nodes: []string{"gpu12"}, GPUs: 1, Left: time.Hour - spent},
		{ID: "48229", Label: "48229_[1-11]", Name: "lr", State: "PENDING", Reason: "Resources", GPUs: 1, Left: 4 * time.Hour},
		{ID: "48240", Label: "48240", Name: "eval", State: "PENDING", Reason: "Dependency", GPUs: 1, Left: 30 * time.Minute},
	}
	for i := range jobs {
		jobs[i].Limited = true
	}
	return slices.DeleteFunc(jobs, func(j slurm.Job) bool { return c.Only != "" && c.Only != j.ID && c.Only != j.Label }), nil
}

// Steps implements [cluster.Site].
func (Cluster) Steps(_ context.Context, j slurm.Job) (steps []slurm.Step, _ error) {
	for _, node := range j.Nodes {
		steps = append(steps, slurm.Step{Job: j.ID, Node: node})
	}
	return steps, nil
}

// Dial implements [cluster.Site].
func (c Cluster) Dial(step slurm.Step) (machine.Service, machine.Stream) {
	poller := sampler.Local(c.System, c.Interval, devices.View{Jobs: true, HostLoad: true})
	return c.Service, slurmNode{Source{poller}, step}
}

type slurmNode struct {
	Source
	step slurm.Step
}

func (n slurmNode) Next(ctx context.Context) (devices.Snapshot, error) {
	s, err := n.Source.Next(ctx)
	s.SlurmJob, s.Devices, s.Waiters = n.step.Job, slices.Clone(s.Devices), []devices.Waiter{}
	given := map[string][]int{"48211": {4, 5}, "48230": {0}, "48236": {7}}[n.step.Job] // on each of the job's nodes
	for i := 1; i < len(s.Devices); i++ {
		d := &s.Devices[i]
		d.Locks, d.Waiting, d.Mismatch, d.Free = []devices.Claim{}, 0, "", false
		if slices.Contains(given, d.Device().Index()) {
			d.Slurm, d.State, d.Reason = devices.SlurmOwnJob, devices.StateInUse, ""
		} else {
			d.HiddenBy = "Slurm job " + n.step.Job
			d.State, d.Reason = devices.StateMasked, "not given to "+d.HiddenBy
		}
	}
	return s, err
}
