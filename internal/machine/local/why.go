package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/usage/stacks"
	"github.com/devtop/devtop/internal/usage/why"
	"github.com/devtop/devtop/sampler"
)

const (
	usualWatch = 10 * time.Second
	// A watch takes about this many snapshots, but at most four and at least one a second.
	watchSnapshots = 60
)

// Why implements [machine.Service].
func (m *Machine) Why(ctx context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	if !r.Quiet {
		m.ShowNotices()
	}
	q := &why.Question{Names: r.Devices, PID: r.PID}
	switch {
	case r.Cluster != nil:
		return m.whyOnCluster(ctx, r)
	case r.Job != "":
		return m.whyJob(ctx, r)
	case r.PID != 0 && !m.Demo:
		q.Related = procinfo.Relatives(r.PID)
	}
	return only(m.watchFor(ctx, q, r))
}

func only(report why.Report, err error) ([]machine.Explanation, error) {
	if err != nil {
		return nil, err
	}
	return []machine.Explanation{{Report: report}}, nil
}

func (m *Machine) whyJob(ctx context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	listing, err := machine.First(m.Jobs(ctx, job.Query{Selection: job.Selection{Jobs: []string{r.Job}}}))
	if err != nil {
		return nil, err
	}
	if len(listing.Jobs) != 1 {
		return nil, machine.Invalidf("--job %q means %s: give one id", r.Job, text.Count(len(listing.Jobs), "job"))
	}
	switch j := listing.Jobs[0]; {
	case j.State == job.Running && j.SlurmJob != "":
		r.Cluster = &machine.ClusterRequest{Job: j.SlurmJob}
		return m.whyOnCluster(ctx, r)
	case j.Attempts == 0 || j.State.Waits():
		return nil, fmt.Errorf("job %d has not started: it is %s", j.ID, j.State.Words())
	case len(j.Devices) == 0 || j.Devices[0] == "cpu":
		return nil, fmt.Errorf("job %d has no GPU to explain", j.ID)
	case j.State.Ended():
		return only(why.FromRecord(listing, j), nil)
	default:
		pid := j.PID.Or(-1)
		related := procinfo.Relatives(pid)
		owns := func(p devices.Process) bool { return p.PID == pid || related(p.PID) || p.Birth == 0 }
		return only(m.watchFor(ctx, &why.Question{Names: j.Devices, Owns: owns}, r))
	}
}

// watchFor takes a length of 0 as the usual one. The demo then answers at once, from its simulated past.
func (m *Machine) watchFor(ctx context.Context, q *why.Question, r machine.WhyRequest) (why.Report, error) {
	view := devices.View{Detail: devices.Slow, Jobs: true}
	if q.Stacks = new(stacks.Sampler); m.Demo {
		q.Stacks = demo.Stacks{}
	}
	if m.Demo && r.Length == 0 {
		now, err := m.System().Look(ctx, view)
		if err != nil {
			return why.Report{}, err
		}
		for _, snapshot := range append(slices.Collect(demo.Before(now, time.Second)), now) {
			if err := q.Add(&snapshot); err != nil {
				return why.Report{}, err
			}
		}
		return q.Report()
	}
	length := cmp.Or(r.Length, usualWatch)
	source := sampler.Local(m.System(), watchInterval(length), view)
	defer source.Close()
	return q.Watch(ctx, source, length, func() { m.announceWatch(r) })
}

func watchInterval(length time.Duration) time.Duration {
	return min(max(length/watchSnapshots, time.Second/4), time.Second)
}

func (m *Machine) announceWatch(r machine.WhyRequest) {
	if !r.Quiet && (!m.Demo || r.Length != 0) {
		m.Warn("watching for " + units.Typed(cmp.Or(r.Length, usualWatch)))
	}
}

// whyOnCluster has each node answer for itself, as only there can its processes be read.
func (m *Machine) whyOnCluster(ctx context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	begun := sync.OnceFunc(func() { m.announceWatch(r) })
	_, explanations, err := askNodes(ctx, m, *r.Cluster, usualWatch, func(node *cluster.Narrowed) (e machine.Explanation, err error) {
		own, err := node.Next(ctx)
		if err != nil {
			return e, err
		}
		q := &why.Question{Names: r.Devices}
		if err = q.Add(&own); err != nil {
			return e, err
		}
		e.Title = node.Title
		if e.Report, err = q.Report(); err == nil && len(e.Report.Devices) > 0 {
			onNode := machine.WhyRequest{Length: r.Length, Quiet: true}
			for _, d := range e.Report.Devices {
				onNode.Devices = append(onNode.Devices, d.ID)
			}
			begun()
			var answer machine.Explanation
			answer, err = machine.First(node.Service.Why(ctx, onNode))
			e.Report = answer.Report
		}
		e.Report.Host, e.Report.SlurmJob = node.Step.Node, node.Step.Job
		return e, err
	})
	return explanations, err
}
