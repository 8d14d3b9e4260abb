package remote

import (
	"context"
	"errors"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/internal/usage/report"
)

// Queue implements [machine.Service].
func (c *Client) Queue(ctx context.Context) ([]machine.Queue, error) {
	return read[[]machine.Queue](ctx, c, "queue", none{})
}

// Doctor implements [machine.Service].
func (c *Client) Doctor(ctx context.Context) ([]machine.Checkup, error) {
	return read[[]machine.Checkup](ctx, c, "doctor", none{})
}

// Idle implements [machine.Service].
func (c *Client) Idle(ctx context.Context) ([]machine.Idleness, error) {
	return read[[]machine.Idleness](ctx, c, "idle", none{})
}

// Nudge implements [machine.Service].
func (c *Client) Nudge(ctx context.Context, r machine.NudgeRequest) (machine.Nudged, error) {
	return change[machine.Nudged](ctx, c, "nudge", r)
}

// Why implements [machine.Service].
func (c *Client) Why(ctx context.Context, r machine.WhyRequest) ([]machine.Explanation, error) {
	return follow[[]machine.Explanation](ctx, c, "why", r, cancelGrace, func(none) {})
}

// Lock implements [machine.Service].
func (c *Client) Lock(ctx context.Context, r machine.LockRequest, waiting func(machine.Waiting)) (machine.Locked, error) {
	return orUnknown(follow[machine.Locked](ctx, c, "lock", r, cancelGrace, waiting))
}

// Wait implements [machine.Service].
func (c *Client) Wait(ctx context.Context, s job.Selection, progress func(job.Progress)) (job.Listing, error) {
	return follow[job.Listing](ctx, c, "wait", s, 0, progress)
}

// Perform implements [machine.Service].
func (c *Client) Perform(ctx context.Context, a machine.Action) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeouts.action, errors.New("it did not answer"))
	defer cancel()
	line, err := change[string](ctx, c, "perform", a)
	return recording.InertLine(line), err
}

// Snapshots implements [machine.Service].
func (c *Client) Snapshots(ctx context.Context, r devices.View) ([]devices.Snapshot, error) {
	return read[[]devices.Snapshot](ctx, c, "snapshots", r)
}

// Cluster implements [machine.Service].
func (c *Client) Cluster(ctx context.Context, r machine.ClusterRequest) (machine.Cluster, error) {
	return read[machine.Cluster](ctx, c, "cluster", r)
}

// Report implements [machine.Service].
func (c *Client) Report(ctx context.Context, r report.Query) (report.Report, error) {
	return read[report.Report](ctx, c, "report", r)
}

// Jobs implements [machine.Service].
func (c *Client) Jobs(ctx context.Context, r job.Query) ([]job.Listing, error) {
	return read[[]job.Listing](ctx, c, "jobs", r)
}

// Log implements [machine.Service].
func (c *Client) Log(ctx context.Context, r job.LogQuery) (job.Chunk, error) {
	return read[job.Chunk](ctx, c, "log", r)
}

// History implements [machine.Service].
func (c *Client) History(ctx context.Context, r job.Selection) ([]job.History, error) {
	return read[[]job.History](ctx, c, "history", r)
}

// Unlock implements [machine.Service].
func (c *Client) Unlock(ctx context.Context, r machine.UnlockRequest) ([]string, error) {
	return change[[]string](ctx, c, "unlock", r)
}

// Exclude implements [machine.Service].
func (c *Client) Exclude(ctx context.Context, r devices.Exclusion) ([]string, error) {
	return change[[]string](ctx, c, "exclude", r)
}

// Include implements [machine.Service].
func (c *Client) Include(ctx context.Context, r devices.Exclusion) ([]string, error) {
	return change[[]string](ctx, c, "include", r)
}

// Submit implements [machine.Service].
func (c *Client) Submit(ctx context.Context, r machine.SubmitRequest) ([]int, error) {
	return change[[]int](ctx, c, "submit", r)
}

// Preview implements [machine.Service].
func (c *Client) Preview(ctx context.Context, r machine.SubmitRequest) ([]string, error) {
	return read[[]string](ctx, c, "preview", r)
}

// Retry implements [machine.Service].
func (c *Client) Retry(ctx context.Context, r machine.RetryRequest) ([]int, error) {
	return change[[]int](ctx, c, "retry", r)
}

// Cancel implements [machine.Service].
func (c *Client) Cancel(ctx context.Context, r machine.CancelRequest) (machine.Cancelled, error) {
	return change[machine.Cancelled](ctx, c, "cancel", r)
}

// Code implements [machine.Service].
func (c *Client) Code(ctx context.Context, r machine.CodeRequest) (machine.CodeReply, error) {
	return change[machine.CodeReply](ctx, c, "code", r)
}

// Set implements [machine.Service].
func (c *Client) Set(ctx context.Context, r machine.SetRequest) ([]int, error) {
	return change[[]int](ctx, c, "set", r)
}

// Bump implements [machine.Service].
func (c *Client) Bump(ctx context.Context, r job.Selection) ([]int, error) {
	return change[[]int](ctx, c, "bump", r)
}

// Clean implements [machine.Service].
func (c *Client) Clean(ctx context.Context, r machine.CleanRequest) ([]int, error) {
	return change[[]int](ctx, c, "clean", r)
}

// Pause implements [machine.Service].
func (c *Client) Pause(ctx context.Context, r job.Selection) ([]int, error) {
	return change[[]int](ctx, c, "pause", r)
}

// Resume implements [machine.Service].
func (c *Client) Resume(ctx context.Context, r job.Selection) ([]int, error) {
	return change[[]int](ctx, c, "resume", r)
}
