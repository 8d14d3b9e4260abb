package local

import (
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/machine"
)

// Jobs implements [machine.Service].
func (m *Machine) Jobs(_ context.Context, q job.Query) ([]job.Listing, error) {
	if q.Resume {
		m.ShowNotices()
	}
	q, simulated := m.splitQuery(q)
	listing, err := m.listEach(q.Selection, func(jobs *manage.Jobs, named []string) (job.Listing, error) {
		q.Jobs = named
		return jobs.List(q)
	})
	if err != nil {
		return nil, err
	}
	if len(simulated) > 0 {
		listing.Add(m.sweep.List(simulated, q))
	}
	return []job.Listing{listing}, nil
}

// Log implements [machine.Service].
func (m *Machine) Log(_ context.Context, q job.LogQuery) (chunk job.Chunk, err error) {
	if ids, left := m.simulated(q.Selection); len(ids) == 1 && len(left) == 0 {
		return m.sweep.Log(ids[0], q), nil
	}
	err = m.eachStore(q.Selection, func(jobs *manage.Jobs, named []string) (err error) {
		if q.Jobs = named; chunk.ID != 0 {
			return machine.Invalidf("that stands for several jobs: give one id, such as %d", chunk.ID)
		}
		chunk, err = jobs.Log(q)
		return err
	})
	return chunk, err
}

// History implements [machine.Service].
func (m *Machine) History(_ context.Context, s job.Selection) (all []job.History, err error) {
	if ids, left := m.simulated(s); len(ids) > 0 && len(s.Jobs) > 0 {
		for _, id := range ids {
			all = append(all, m.sweep.History(id))
		}
		if s.Jobs = left; len(left) == 0 {
			return all, nil
		}
	}
	err = m.eachStore(s, func(jobs *manage.Jobs, named []string) error {
		histories, err := jobs.History(named)
		all = append(all, histories...)
		return err
	})
	slices.SortStableFunc(all, func(a, b job.History) int { return a.ID - b.ID })
	return all, err
}

// Wait implements [machine.Service].
func (m *Machine) Wait(ctx context.Context, s job.Selection, progress func(job.Progress)) (job.Listing, error) {
	return m.listEach(s, func(jobs *manage.Jobs, named []string) (job.Listing, error) { return jobs.Wait(ctx, named, progress) })
}

// Pause implements [machine.Service].
func (m *Machine) Pause(ctx context.Context, s job.Selection) ([]int, error) {
	return m.changeEach(s, func(jobs *manage.Jobs, named []string) ([]int, error) { return jobs.Pause(ctx, named) })
}

// Resume implements [machine.Service].
func (m *Machine) Resume(ctx context.Context, s job.Selection) ([]int, error) {
	return m.changeEach(s, func(jobs *manage.Jobs, named []string) ([]int, error) { return jobs.Resume(ctx, named) })
}

// Bump implements [machine.Service].
func (m *Machine) Bump(_ context.Context, s job.Selection) ([]int, error) {
	return m.changeEach(s, (*manage.Jobs).Bump)
}

// Clean implements [machine.Service].
func (m *Machine) Clean(_ context.Context, r machine.CleanRequest) ([]int, error) {
	return m.changeEach(r.Selection, func(jobs *manage.Jobs, named []string) ([]int, error) { return jobs.Clean(named, r.Age) })
}

// Cancel implements [machine.Service].
func (m *Machine) Cancel(ctx context.Context, r machine.CancelRequest) (cancelled machine.Cancelled, err error) {
	if r.Jobs, cancelled.Runs, err = m.cancelOthersWaiters(ctx, r.Jobs); err != nil || len(r.Jobs) == 0 && len(cancelled.Runs) > 0 {
		return cancelled, err
	}
	named, runs, err := m.findRuns(r.Jobs)
	if err != nil {
		return cancelled, err
	}
	var ending errgroup.Group
	if r.Jobs = named; len(named) > 0 || len(runs) == 0 {
		cancelled.Jobs, err = m.changeEach(r.Selection, func(jobs *manage.Jobs, named []string) ([]int, error) {
			ids, grace, err := jobs.Cancel(named, r.Queued)
			if err == nil && r.Await && grace > 0 {
				ending.Go(func() error { return jobs.AwaitCancelled(ctx, ids, grace) })
			}
			return ids, err
		})
	}
	if err != nil {
		return cancelled, err
	}
	for id, run := range runs {
		cancelled.Runs = append(cancelled.Runs, id)
		ending.Go(func() error { return run.End(supervisor.GraceOf(run)) })
	}
	slow := time.AfterFunc(3*time.Second, func() { m.Warn("waiting for the end: a job has its --grace to save its work") })
	defer slow.Stop()
	return cancelled, ending.Wait()
}

// findRuns parts what people typed into submitted jobs, and runs by their ids in the queue.
func (m *Machine) findRuns(typed []string) (named []string, runs map[string]tree.Tree, err error) {
	if _, err := job.ParseSelectors(typed); err != nil {
		return nil, nil, err
	}
	runs = map[string]tree.Tree{}
	for _, word := range job.Words(typed) {
		if !lockfile.IsID(word) {
			named = append(named, word)
		} else if id := m.jobHolding(word); id > 0 {
			named = append(named, strconv.Itoa(id))
		} else if runs[word], err = supervisor.FindOwn(m.Locks(), word); err != nil {
			return nil, nil, err
		} else if role := self.Role(procinfo.Title(runs[word].Root.PID)); role == self.Runner || role == self.Supervisor {
			return nil, nil, machine.Invalidf("%s stands for your submitted jobs: see devtop jobs, and cancel those", word)
		}
	}
	return named, runs, nil
}

// jobHolding returns the submitted job whose hold has that id in the queue, or 0.
func (m *Machine) jobHolding(typed string) int {
	for claim, j := range m.jobsHere().ByClaim() {
		if (lockfile.Record{ID: claim}).HasID(typed) {
			return j.ID
		}
	}
	return 0
}
