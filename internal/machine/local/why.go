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
	m.ShowNotices()
	q := &why.Question{Names: r.Devices, PID: r.PID}
	switch {
	case r.Cluster != nil:
		return m.whyOnCluster(ctx, r)
	case r.Job != "":
		return m.whyJob(ctx, r)
	case r.PID != 0 && !m.Demo:
		q.Related = procinfo.Relatives(r.PID)
	}
	return only(m.watchFor(ctx, q, r.Length))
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
		return only(m.watchFor(ctx, &why.Question{Names: j.Devices, Owns: owns}, r.Length))
	}
}

// watchFor takes a length of 0 as the usual one. The demo then answers at once, from its simulated past.
func (m *Machine) watchFor(ctx context.Context, q *why.Question, length time.Duration) (why.Report, error) {
	view := devices.View{Detail: devices.Slow, Jobs: true}
	if m.Demo && length == 0 {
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
	length = cmp.Or(length, usualWatch)
	source := sampler.Local(m.System(), watchInterval(length), view)
	defer source.Close()
	return q.Watch(ctx, source, length, func() { m.Warn("watching for " + units.Typed(length)) })
}

func watchInterval(length time.Duration) time.Duration {
	return min(max(length/watchSnapshots, time.Second/4), time.Second)
}

func (m *Machine) whyOnCluster(ctx context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	length := cmp.Or(r.Length, usualWatch)
	begun := sync.OnceFunc(func() { m.Warn("watching for " + units.Typed(length)) })
	_, explanations, err := askNodes(ctx, m, *r.Cluster, watchInterval(length), func(node *cluster.Narrowed) (machine.Explanation, error) {
		report, err := (&why.Question{Names: r.Devices}).Watch(ctx, node, length, begun)
		report.SlurmJob = node.Step.Job
		return machine.Explanation{Title: node.Title, Report: report}, err
	})
	return explanations, err
}
