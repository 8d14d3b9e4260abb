// Package machine is all that can be asked of a machine: its devices, its locks and its user's jobs.
// Package local answers for this host, package remote for another, and a [Fleet] for many as one.
package machine

import (
	"context"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/usage/report"
	"github.com/devtop/devtop/sampler"
)

// Service is one or more machines, as one user sees them. It is safe for concurrent use.
//
// A result that is a list has an entry for each host, and may come together with the error of
// the hosts that it lacks. Warnings go to a function that the service was made with.
type Service interface {
	Snapshots(context.Context, devices.View) ([]devices.Snapshot, error)
	// Watch returns at once.
	Watch(WatchRequest) Stream
	Queue(context.Context) ([]Queue, error)
	// Idle watches the devices for a second.
	Idle(context.Context) ([]Idleness, error)
	// Why watches the devices for a while. If ctx ends sooner, it gives the answer so far.
	Why(context.Context, WhyRequest) ([]Explanation, error)
	// Cluster reads the nodes of the user's Slurm jobs.
	Cluster(context.Context, ClusterRequest) (Cluster, error)
	Report(context.Context, report.Query) (report.Report, error)
	Doctor(context.Context) ([]Checkup, error)

	// Lock tells waiting what is in the way, whenever that is looked at again.
	Lock(ctx context.Context, r LockRequest, waiting func(Waiting)) (Locked, error)
	// Unlock, Exclude and Include return a line for each change.
	Unlock(context.Context, UnlockRequest) ([]string, error)
	Exclude(context.Context, devices.Exclusion) ([]string, error)
	Include(context.Context, devices.Exclusion) ([]string, error)
	// Nudge tells the other users of a device that this one waits for it.
	Nudge(context.Context, NudgeRequest) (Nudged, error)
	// Perform returns one line that says what happened.
	Perform(context.Context, Action) (string, error)

	// Submit queues all of the jobs or none, and returns their ids. So does Retry.
	Submit(context.Context, SubmitRequest) ([]int, error)
	Retry(context.Context, RetryRequest) ([]int, error)
	// Preview returns the commands that Submit would queue.
	Preview(context.Context, SubmitRequest) ([]string, error)
	// Jobs creates nothing for a user who has never submitted a job.
	Jobs(context.Context, job.Query) ([]job.Listing, error)
	Log(context.Context, job.LogQuery) (job.Chunk, error)
	// History returns the metrics of up to [job.MaxHistories] jobs over time, in the order of their ids.
	History(context.Context, job.Selection) ([]job.History, error)
	// Wait returns the jobs once they have ended. One that was retried counts as its replacement.
	Wait(ctx context.Context, s job.Selection, progress func(job.Progress)) (job.Listing, error)
	Cancel(context.Context, CancelRequest) (Cancelled, error)
	// Code compares or exports the saved code of one job.
	Code(context.Context, CodeRequest) (CodeReply, error)
	// The rest return the ids of the jobs that they changed.
	Pause(context.Context, job.Selection) ([]int, error)
	Resume(context.Context, job.Selection) ([]int, error)
	Set(context.Context, SetRequest) ([]int, error)
	Bump(context.Context, job.Selection) ([]int, error)
	Clean(context.Context, CleanRequest) ([]int, error)

	Close() error
}

// Stream is the snapshots of one machine.
type Stream interface {
	sampler.Source
	sampler.Focuser
}

// Retrier is a stream that has stopped trying, after refused logins, until its user acts.
type Retrier interface{ Retry() }
