package cluster

import (
	"context"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/machine"
)

// Node is one node of a running job. Its snapshots have the job's own GPUs first.
type Node struct {
	machine.Stream
	Service machine.Service
	Step    slurm.Step
	Title   string

	dropped func()
	up      bool
}

// Next implements sampler.Source.
func (n *Node) Next(ctx context.Context) (devices.Snapshot, error) {
	s, err := n.Stream.Next(ctx)
	if n.up && err != nil && ctx.Err() == nil {
		n.dropped()
	}
	if n.up = err == nil; len(s.Devices) > 0 {
		others := slices.DeleteFunc(slices.Clone(s.Devices[1:]), isOwn)
		s.Devices = slices.Concat(s.Devices[:1], Own(&s), others)
	}
	return s, err
}

// isOwn also holds on a site where Slurm hands out whole nodes, and knows nothing of their GPUs.
func isOwn(d devices.Status) bool {
	return d.HiddenBy == "" && d.State != devices.StateSplit && !d.Device().IsCPU()
}

// Own returns the GPUs of the job that a snapshot was taken in.
func Own(s *devices.Snapshot) (own []devices.Status) {
	for _, d := range s.Devices {
		if isOwn(d) {
			own = append(own, d)
		}
	}
	return own
}

// Narrowed is a node with only the CPU and the job's own GPUs.
type Narrowed struct {
	*Node
	focused bool
}

// Next waits for the drivers to start, and has the GPUs read in detail from then on.
func (n *Narrowed) Next(ctx context.Context) (devices.Snapshot, error) {
	for {
		s, err := n.Node.Next(ctx)
		if err != nil {
			return s, err
		}
		if len(s.Devices) == 0 || slices.ContainsFunc(s.Problems, func(p devices.Problem) bool { return p.Pending }) {
			continue
		}
		s.Host, s.SlurmJob, s.Devices = n.Step.Node, n.Step.Job, s.Devices[:1+len(Own(&s))]
		if !n.focused {
			var keys []string
			for _, d := range s.Devices[1:] {
				keys = append(keys, d.Key)
			}
			n.Focus(keys...)
			n.focused = true
		}
		return s, nil
	}
}
