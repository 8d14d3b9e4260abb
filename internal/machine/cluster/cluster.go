// Package cluster follows a user's Slurm jobs from a login node, with a link into each of their nodes.
package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/machine"
)

const (
	// MaxNodes is how many nodes of jobs are watched at once. Each is an srun, and a step in the accounts.
	MaxNodes = 32
	// shortestPause is the time between two questions to the controller while jobs are ending.
	shortestPause = 5 * time.Second
	// endedTime is how long a job that has ended keeps its line.
	endedTime = 2 * time.Minute
	maxEnded  = 10
)

// Site is a cluster: the real one, or the demo's.
type Site interface {
	// Jobs returns the user's unfinished jobs, the running ones first.
	Jobs(ctx context.Context) ([]slurm.Job, error)
	Steps(ctx context.Context, j slurm.Job) ([]slurm.Step, error)
	// Dial returns a node and its snapshots, at once. Closing the stream leaves the node.
	Dial(step slurm.Step) (machine.Service, machine.Stream)
}

// Job is one of the user's jobs.
type Job struct {
	slurm.Job
	// Watched has its first nodes while it runs, as many as MaxNodes leaves room for.
	Watched []*Node
	// Err says why its nodes cannot be entered.
	Err error
	// Gone is when it was first missing from the queue.
	Gone time.Time
}

// Queue is the user's jobs at one moment. It is never changed once returned.
type Queue struct {
	// Time is when the controller last answered, and Err why it has not since.
	Time time.Time
	Err  error
	Jobs []Job
}

// Nodes returns the watched nodes of all jobs.
func (q Queue) Nodes() (nodes []*Node) {
	for _, j := range q.Jobs {
		nodes = append(nodes, j.Watched...)
	}
	return nodes
}

// Close ends the steps, and waits for that.
func (q Queue) Close() { closeAll(q.Nodes()) }

func closeAll(nodes []*Node) {
	var closing sync.WaitGroup
	for _, n := range nodes {
		closing.Go(func() { _ = n.Close() })
	}
	closing.Wait()
}

// Read lists the jobs once, and enters their nodes. The caller must close the result.
func Read(ctx context.Context, site Site) Queue { return Queue{}.next(ctx, site, func() {}) }

// next keeps the links of the jobs that still run. If the controller is silent, it keeps all.
func (q Queue) next(ctx context.Context, site Site, dropped func()) Queue {
	listed, err := site.Jobs(ctx)
	if err != nil {
		return Queue{q.Time, err, q.Jobs}
	}
	next, before, room := Queue{Time: time.Now()}, map[string]Job{}, MaxNodes
	for _, j := range q.Jobs {
		before[j.ID] = j
	}
	for _, j := range listed {
		job := Job{Job: j}
		if old := before[j.ID]; j.Running() && old.NodeList == j.NodeList {
			job.Watched, room = old.Watched, room-len(old.Watched)
			job.GPUs = max(job.GPUs, old.GPUs)
		}
		delete(before, j.ID)
		next.Jobs = append(next.Jobs, job)
	}
	for i := range next.Jobs {
		if j := &next.Jobs[i]; j.Running() && len(j.Watched) == 0 && room > 0 {
			var steps []slurm.Step
			steps, j.Err = site.Steps(ctx, j.Job)
			gpus := 0
			for _, step := range steps {
				gpus += step.GPUs
			}
			j.GPUs = max(j.GPUs, gpus)
			for _, step := range steps[:min(len(steps), room)] {
				node := &Node{Step: step, Title: step.Node + " job " + j.Label, dropped: dropped}
				node.Service, node.Stream = site.Dial(step)
				j.Watched = append(j.Watched, node)
			}
			room -= len(j.Watched)
		}
	}
	for _, j := range q.Jobs {
		if _, missing := before[j.ID]; missing && len(next.Jobs) < len(listed)+maxEnded {
			if j.Gone.IsZero() {
				j.Gone, j.Watched, j.Err, j.State, j.Reason, j.Limited = next.Time, nil, nil, "ENDED", "", false
			}
			if next.Time.Sub(j.Gone) < endedTime {
				next.Jobs = append(next.Jobs, j)
			}
		}
	}
	return next
}

// Feed follows the jobs as they come and go.
type Feed struct {
	updates chan Queue
	stop    context.CancelFunc
	stopped chan struct{}
}

// Follow returns at once. It asks the controller every [slurm.AskInterval], and sooner when a link
// drops, which is how the end of a job shows.
func Follow(site Site) *Feed {
	ctx, stop := context.WithCancel(context.Background())
	f := &Feed{updates: make(chan Queue), stop: stop, stopped: make(chan struct{})}
	go f.follow(ctx, site)
	return f
}

func (f *Feed) follow(ctx context.Context, site Site) {
	defer close(f.stopped)
	defer close(f.updates)
	var q Queue
	defer func() { q.Close() }()
	drops := make(chan struct{}, 1)
	dropped := func() {
		select {
		case drops <- struct{}{}:
		default:
		}
	}
	for {
		old := q.Nodes()
		q = q.next(ctx, site, dropped)
		select {
		case f.updates <- q:
		case <-ctx.Done():
		}
		kept := q.Nodes()
		if old = slices.DeleteFunc(old, func(n *Node) bool { return slices.Contains(kept, n) }); len(old) > 0 {
			closeAll(old)
			dropped() // a pending job may be about to take their place
		}
		due := time.After(slurm.AskInterval)
		if clock.Sleep(ctx, shortestPause) != nil {
			return
		}
		select {
		case <-due:
		case <-drops:
		case <-ctx.Done():
			return
		}
	}
}

// Updates gives each new queue. It is closed with the feed.
func (f *Feed) Updates() <-chan Queue { return f.updates }

// Close ends every step, and waits for that.
func (f *Feed) Close() {
	f.stop()
	<-f.stopped
}
