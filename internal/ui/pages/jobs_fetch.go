package pages

import (
	"context"
	"maps"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

const (
	// The page holds so many ended jobs, and as many queued ones. A fetch of what is new has fewer,
	// so that a large sweep does not cross the link every second.
	maxListed, maxUpdated = 2000, 100
	jobsInterval          = time.Second
)

// jobFeed is a listing that is fetched whole once, and then kept up to date.
type jobFeed struct {
	job.Listing
	// err says why the latest fetch brought nothing.
	err error
	// whole says that no job is missing but those beyond the limit.
	whole bool
}

func (f *jobFeed) begun() bool { return f.Counts != nil }

// fetch returns the next state. The first is short, so that the page opens at once.
func (f jobFeed) fetch(ctx context.Context, service machine.Service) jobFeed {
	q := job.Query{MaxQueued: maxUpdated, MaxEnded: maxUpdated}
	if f.whole {
		q.EndedSince = f.Time.Add(-endSlack)
	} else if f.begun() {
		q.MaxQueued, q.MaxEnded = maxListed, maxListed
	}
	listing, err := machine.First(service.Jobs(ctx, q))
	if f.err = err; err != nil {
		return f
	} else if !f.whole {
		return jobFeed{Listing: listing, whole: f.begun() || len(unlisted(listing)) == 0}
	}
	listing.Jobs = slices.Concat(listing.Jobs, f.Jobs)
	slices.SortStableFunc(listing.Jobs, func(a, b job.Job) int { return a.ID - b.ID })
	listing.Jobs = slices.CompactFunc(listing.Jobs, func(a, b job.Job) bool { return a.ID == b.ID })
	if len(listing.Jobs) != len(f.Jobs) || !maps.Equal(unlisted(listing), unlisted(f.Listing)) {
		f.whole = false // jobs came or went, or changed unseen
		return f.fetch(ctx, service)
	}
	return jobFeed{Listing: listing, whole: true}
}

// unlisted counts, by state, the jobs that a listing leaves out.
func unlisted(l job.Listing) map[job.State]int {
	counts := map[job.State]int{}
	maps.Copy(counts, l.Counts)
	for i := range l.Jobs {
		counts[l.Jobs[i].State]--
	}
	maps.DeleteFunc(counts, func(_ job.State, count int) bool { return count == 0 })
	return counts
}

// refresh fetches what is new in the list, and then in the log and the plot.
func (p *jobsPage) refresh(m *Monitor) tea.Cmd {
	if p.fetchingList || m.Page() != p {
		return nil
	}
	p.fetches++
	feed := p.feed
	return m.fetch(&p.fetchingList, func(ctx context.Context, service machine.Service) Result {
		feed = feed.fetch(ctx, service)
		return func(m *Monitor) tea.Cmd {
			p.feed = feed
			p.jobs.Show(feed.Jobs, feed.Time)
			return tea.Batch(p.fetchPanes(m, true), p.fetchAgain(m))
		}
	})
}

// fetchAgain does not wait for the next snapshot if jobs are missing, or snapshots are rare.
func (p *jobsPage) fetchAgain(m *Monitor) tea.Cmd {
	if !p.feed.whole && p.feed.begun() && p.feed.err == nil {
		return p.refresh(m)
	}
	if m.Interval <= jobsInterval && m.Cluster == nil { // on a cluster, no job may be running to send any
		return nil
	}
	latest := p.fetches
	return tea.Tick(jobsInterval, func(time.Time) tea.Msg {
		return Result(func(m *Monitor) tea.Cmd {
			if p.fetches != latest {
				return nil
			}
			return p.refresh(m)
		})
	})
}

// fetchPanes reads what the log and the plot lack, if they are on screen. With live, it also reads what is new in them.
func (p *jobsPage) fetchPanes(m *Monitor, live bool) tea.Cmd {
	if p.fetchingPanes || m.Page() != p {
		return nil
	}
	p.settle(m)
	var reads []paneRead
	l := p.layout(m.Body())
	if !l.log.Empty() && (live || p.log.unread()) {
		reads = p.log.reads()
	}
	if !l.plot.Empty() {
		reads = append(reads, p.plot.reads(live)...)
	}
	if len(reads) == 0 {
		return nil
	}
	return m.fetch(&p.fetchingPanes, func(ctx context.Context, service machine.Service) Result {
		changes := make([]func(), len(reads))
		for i, read := range reads {
			changes[i] = read(ctx, service)
		}
		return func(m *Monitor) tea.Cmd {
			for _, change := range changes {
				change()
			}
			return p.fetchPanes(m, false) // the cursor may have moved on
		}
	})
}

// paneRead is the slow half of a fetch. It returns the half that changes the page.
type paneRead func(context.Context, machine.Service) func()
