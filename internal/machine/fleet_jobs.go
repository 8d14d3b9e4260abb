package machine

import (
	"context"

	"github.com/devtop/devtop/internal/job"
)

// Jobs implements [Service].
func (f *Fleet) Jobs(ctx context.Context, q job.Query) ([]job.Listing, error) {
	return gather(ctx, f, with(Service.Jobs, q), func(l *job.Listing, host string) { l.Host = host })
}

// Wait implements [Service].
func (f *Fleet) Wait(ctx context.Context, selection job.Selection, progress func(job.Progress)) (job.Listing, error) {
	listing, err := onOne(ctx, f, func(s Service, ctx context.Context) (job.Listing, error) { return s.Wait(ctx, selection, progress) })
	listing.Host = f.Members[0].Name
	return listing, err
}

// Submit implements [Service].
func (f *Fleet) Submit(ctx context.Context, r SubmitRequest) ([]int, error) {
	return onOne(ctx, f, with(Service.Submit, r))
}

// Preview implements [Service].
func (f *Fleet) Preview(ctx context.Context, r SubmitRequest) ([]string, error) {
	return onOne(ctx, f, with(Service.Preview, r))
}

// Retry implements [Service].
func (f *Fleet) Retry(ctx context.Context, r RetryRequest) ([]int, error) {
	return onOne(ctx, f, with(Service.Retry, r))
}

// Log implements [Service].
func (f *Fleet) Log(ctx context.Context, r job.LogQuery) (job.Chunk, error) {
	return onOne(ctx, f, with(Service.Log, r))
}

// History implements [Service].
func (f *Fleet) History(ctx context.Context, r job.Selection) ([]job.History, error) {
	return onOne(ctx, f, with(Service.History, r))
}

// Cancel implements [Service].
func (f *Fleet) Cancel(ctx context.Context, r CancelRequest) (Cancelled, error) {
	return onOne(ctx, f, with(Service.Cancel, r))
}

// Code implements [Service].
func (f *Fleet) Code(ctx context.Context, r CodeRequest) (CodeReply, error) {
	return onOne(ctx, f, with(Service.Code, r))
}

// Set implements [Service].
func (f *Fleet) Set(ctx context.Context, r SetRequest) ([]int, error) {
	return onOne(ctx, f, with(Service.Set, r))
}

// Bump implements [Service].
func (f *Fleet) Bump(ctx context.Context, r job.Selection) ([]int, error) {
	return onOne(ctx, f, with(Service.Bump, r))
}

// Clean implements [Service].
func (f *Fleet) Clean(ctx context.Context, r CleanRequest) ([]int, error) {
	return onOne(ctx, f, with(Service.Clean, r))
}

// Pause implements [Service].
func (f *Fleet) Pause(ctx context.Context, r job.Selection) ([]int, error) {
	return onOne(ctx, f, with(Service.Pause, r))
}

// Resume implements [Service].
func (f *Fleet) Resume(ctx context.Context, r job.Selection) ([]int, error) {
	return onOne(ctx, f, with(Service.Resume, r))
}
