package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage/report"
)

// Member is one host of a fleet.
type Member struct {
	// Name is what the user called it. Its results carry that name, and not its own.
	Name string
	Service
}

func (m Member) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", m.Name, err)
}

// Fleet is several hosts as one [Service]. It reads and changes all of them side by side, locks on
// the one that suits best, and acts on jobs only if it has a single host.
type Fleet struct {
	Members []Member
	Warn    func(string)
}

// Survey is Snapshots for a caller that acts on the hosts as they answer.
func (f *Fleet) Survey(ctx context.Context, view devices.View) iter.Seq[[]Answer[devices.Snapshot]] {
	return askEach(ctx, f.Members, func(ctx context.Context, m Member) (devices.Snapshot, error) {
		s, err := First(m.Snapshots(ctx, view))
		s.Host = m.Name
		return s, err
	})
}

// First returns the entry of the only host that was asked.
func First[T any](list []T, err error) (first T, _ error) {
	if len(list) == 0 {
		return first, cmp.Or(err, errors.New("its answer is empty"))
	}
	return list[0], err
}

// Snapshots implements [Service].
func (f *Fleet) Snapshots(ctx context.Context, view devices.View) ([]devices.Snapshot, error) {
	return gather(ctx, f, with(Service.Snapshots, view), func(s *devices.Snapshot, host string) { s.Host = host })
}

// Watch implements [Service] with the first host. A monitor watches each member by itself.
func (f *Fleet) Watch(r WatchRequest) Stream { return f.Members[0].Watch(r) }

// Queue implements [Service].
func (f *Fleet) Queue(ctx context.Context) ([]Queue, error) {
	return gather(ctx, f, Service.Queue, func(q *Queue, host string) { q.Snapshot.Host = host })
}

// Why implements [Service].
func (f *Fleet) Why(ctx context.Context, r WhyRequest) ([]Explanation, error) {
	if len(f.Members) > 1 && (r.PID != 0 || r.Job != "") {
		return onOne(ctx, f, with(Service.Why, r))
	}
	return gather(ctx, f, with(Service.Why, r), func(e *Explanation, host string) {
		if e.Title == "" {
			e.Title, e.Report.Host = host, host
		}
	})
}

// Cluster implements [Service].
func (f *Fleet) Cluster(ctx context.Context, r ClusterRequest) (Cluster, error) {
	return onOne(ctx, f, with(Service.Cluster, r))
}

// Report implements [Service]. It adds up the hosts that answer, and the others are among its problems.
func (f *Fleet) Report(ctx context.Context, q report.Query) (report.Report, error) {
	parts, err := gather(ctx, f, func(s Service, ctx context.Context) ([]report.Report, error) {
		part, err := s.Report(ctx, q)
		if err != nil {
			return nil, err
		}
		return []report.Report{part}, nil
	}, func(part *report.Report, host string) {
		part.Hosts = []string{host}
		for i := range part.Problems {
			withHost(&part.Problems[i], host)
		}
	})
	all := report.Merge(q, parts...)
	failures, _ := errors.AsType[Failures](err)
	for _, failure := range failures {
		all.Problems = append(all.Problems, failure.Error())
	}
	return all, err
}

// Doctor implements [Service].
func (f *Fleet) Doctor(ctx context.Context) ([]Checkup, error) {
	return gather(ctx, f, Service.Doctor, func(c *Checkup, host string) { c.Host = host })
}

// Lock implements [Service].
func (f *Fleet) Lock(ctx context.Context, r LockRequest, waiting func(Waiting)) (Locked, error) {
	chosen := f
	if len(f.Members) > 1 && r.PID == 0 {
		i, err := f.Pick(ctx, r.Request, true)
		if err != nil {
			return Locked{}, err
		}
		f.Warn("locking on " + f.Members[i].Name)
		chosen = &Fleet{Members: f.Members[i : i+1]}
	}
	return onOne(ctx, chosen, func(s Service, ctx context.Context) (Locked, error) { return s.Lock(ctx, r, waiting) })
}

func withHost(line *string, host string) { *line = host + ": " + *line }

// Unlock implements [Service].
func (f *Fleet) Unlock(ctx context.Context, r UnlockRequest) ([]string, error) {
	if len(f.Members) > 1 && r.PID != 0 {
		return onOne(ctx, f, with(Service.Unlock, r))
	}
	return gather(ctx, f, with(Service.Unlock, r), withHost)
}

// Exclude implements [Service].
func (f *Fleet) Exclude(ctx context.Context, e devices.Exclusion) ([]string, error) {
	return gather(ctx, f, with(Service.Exclude, e), withHost)
}

// Include implements [Service].
func (f *Fleet) Include(ctx context.Context, e devices.Exclusion) ([]string, error) {
	return gather(ctx, f, with(Service.Include, e), withHost)
}

// Perform implements [Service].
func (f *Fleet) Perform(ctx context.Context, a Action) (string, error) {
	return onOne(ctx, f, with(Service.Perform, a))
}

// Close implements [Service].
func (f *Fleet) Close() error {
	var closing errgroup.Group
	for _, m := range f.Members {
		closing.Go(m.Close)
	}
	return closing.Wait()
}
