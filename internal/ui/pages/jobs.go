package pages

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	// maxQueuedJobs keeps a large sweep from crossing the link every second.
	maxQueuedJobs = 200
	jobsInterval  = time.Second
)

// Jobs is the page of the jobs that the user has submitted on a host, with the selected one's log.
type Jobs struct {
	base
	screen.Cursor
	listing job.Listing
	// listed says that a listing has come, and err why the latest has not.
	listed bool
	err    error
	log    jobLog
	// logOnly says that the log has the whole page.
	logOnly bool

	fetching bool
	// fetches counts those begun, so that a timer knows whether one has come since.
	fetches int
}

func (*Jobs) keys() []key {
	reachable := func(s *screen.State) bool { return s.Host().Jobs != nil }
	return group("submitted jobs",
		key{action: "jobs", keys: "J", help: "your jobs and their logs", hint: "jobs", applies: reachable, do: openJobs},
		key{action: "cancel_job", keys: "X", help: "cancel it, after asking", risk: keymap.Harms, applies: reachable, do: onJob(cancelJob)},
		key{action: "retry_job", keys: "R", help: "queue it again", risk: keymap.Changes, applies: reachable, do: onJob(retryJob)},
		key{action: "bump_job", keys: "B", help: "move it ahead of your others", risk: keymap.Changes, applies: reachable, do: onJob(bumpJob)},
	)
}

func openJobs(m *Monitor) tea.Cmd {
	if m.Host().Jobs == nil {
		return m.warn("submitted jobs cannot be seen from here")
	}
	return toggle(func() *Jobs { return &Jobs{} })(m)
}

// Hints implements [screen.Page].
func (p *Jobs) Hints(*screen.State) []screen.Hint {
	list := hints(keymap.Back, "back")
	j, found := p.selected()
	switch {
	case !found:
		return list
	case !p.logOnly:
		list = append(list, hints(keymap.Open, "log")...)
	case p.log.paused:
		list = append(list, hints("last", "follow")...)
	}
	switch j.State {
	case job.Queued:
		return append(list, hints("cancel_job", "cancel", "bump_job", "bump")...)
	case job.Running:
		return append(list, hints("cancel_job", "cancel")...)
	}
	return append(list, hints("retry_job", "retry")...)
}

func (p *Jobs) selected() (job.Job, bool) {
	if p.Index >= len(p.listing.Jobs) {
		return job.Job{}, false
	}
	return p.listing.Jobs[p.Index], true
}

// refresh fetches the list and what is new in the log, unless a fetch is still under way.
func (p *Jobs) refresh(m *Monitor) tea.Cmd {
	if p.fetching || m.Page() != p {
		return nil
	}
	p.fetching = true
	p.fetches++
	ctx, service, readLog := m.Context(), m.Host().Jobs, p.log.reader()
	return func() tea.Msg {
		listing, err := machine.First(service.Jobs(ctx, job.Query{MaxQueued: maxQueuedJobs}))
		addToLog := readLog(ctx, service)
		return Result(func(m *Monitor) tea.Cmd {
			p.fetching = false
			addToLog()
			if p.err = err; err == nil {
				p.show(listing)
			}
			return p.fetchAgain(m)
		})
	}
}

// fetchAgain does not wait for the next snapshot if the cursor has moved on, or snapshots are rare.
func (p *Jobs) fetchAgain(m *Monitor) tea.Cmd {
	if p.log.unread() {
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

// show puts running jobs first, then queued ones in turn, then the ended from the newest.
// The cursor stays with its job.
func (p *Jobs) show(listing job.Listing) {
	was, hadOne := p.selected()
	listing.Jobs = slices.SortedFunc(slices.Values(listing.Jobs), func(a, b job.Job) int {
		if a.State.Ended() && b.State.Ended() {
			return cmp.Compare(b.ID, a.ID)
		}
		byState := cmp.Compare(slices.Index(job.States, a.State), slices.Index(job.States, b.State))
		return cmp.Or(byState, cmp.Compare(a.Place, b.Place), cmp.Compare(a.ID, b.ID))
	})
	p.listing, p.listed = listing, true
	index := slices.IndexFunc(listing.Jobs, func(j job.Job) bool { return hadOne && j.ID == was.ID })
	if index < 0 {
		index, p.logOnly = p.Index, false
	}
	p.selectJob(index)
}

func (p *Jobs) selectJob(index int) {
	p.MoveTo(index, len(p.listing.Jobs))
	if j, _ := p.selected(); j.ID != p.log.id {
		p.log = jobLog{id: j.ID}
	}
}

func (p *Jobs) settle(s *screen.State) {
	table, log := p.layout(s.Body())
	if !table.Empty() {
		p.Reveal(draw.RowsOf(table).H, len(p.listing.Jobs))
	}
	p.log.fit(linesOf(log))
}

func (p *Jobs) list(s *screen.State) list {
	if p.logOnly {
		return list{p.log.scroll.YOffset, p.log.scroll.Height, p.log.scrollTo}
	}
	table, _ := p.layout(s.Body())
	return list{p.Index, draw.RowsOf(table).H, p.selectJob}
}

// moved fetches the log of the job that the cursor has come to.
func (p *Jobs) moved(m *Monitor) tea.Cmd {
	if !p.log.unread() {
		return nil
	}
	return p.refresh(m)
}

func (p *Jobs) sideways(_ *Monitor, step int) { p.selectJob(p.Index + step) }

func (p *Jobs) open(*Monitor) tea.Cmd {
	if _, found := p.selected(); found {
		p.logOnly, p.log.paused = !p.logOnly, false
	}
	return nil
}

func (p *Jobs) back(m *Monitor) {
	if !p.logOnly {
		m.pop()
	}
	p.logOnly, p.log.paused = false, false
}

func (p *Jobs) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	table, _ := p.layout(m.Body())
	return m.clickRow(mouse, draw.RowsOf(table), p.Top, len(p.listing.Jobs))
}

// onJob makes a handler for the job under the cursor at the moment of the key.
func onJob(do func(m *Monitor, service machine.Service, j job.Job) tea.Cmd) handler {
	return func(m *Monitor) tea.Cmd {
		p, visible := m.Page().(*Jobs)
		if !visible {
			return m.warn("that key is for a submitted job: open the jobs first, with " + m.Keys.Key("jobs"))
		}
		j, found := p.selected()
		if !found {
			return m.warn("there is no job")
		}
		return do(m, m.Host().Jobs, j)
	}
}

func nameOfJob(j job.Job) string { return "job " + strconv.Itoa(j.ID) }

func cancelJob(m *Monitor, service machine.Service, j job.Job) tea.Cmd {
	if j.State.Ended() {
		return m.warn(nameOfJob(j) + " has ended already")
	}
	m.Confirm("cancel "+nameOfJob(j)+"? "+j.Command, func() tea.Cmd {
		return m.Enqueue(nameOfJob(j), func(ctx context.Context) (string, error) {
			_, err := service.Cancel(ctx, machine.CancelRequest{Selection: job.WithID(j.ID)})
			return "cancelled " + nameOfJob(j), err
		})
	})
	return nil
}

func retryJob(m *Monitor, service machine.Service, j job.Job) tea.Cmd {
	if !j.State.Ended() {
		return m.warn(nameOfJob(j) + " has not ended yet")
	}
	return m.Enqueue(nameOfJob(j), func(ctx context.Context) (string, error) {
		ids, err := service.Retry(ctx, machine.RetryRequest{Selection: job.WithID(j.ID)})
		return nameOfJob(j) + " is queued again, as job " + units.Ranges(ids), err
	})
}

func bumpJob(m *Monitor, service machine.Service, j job.Job) tea.Cmd {
	if j.State != job.Queued {
		return m.warn(nameOfJob(j) + " is not in the queue")
	}
	return m.Enqueue(nameOfJob(j), func(ctx context.Context) (string, error) {
		_, err := service.Bump(ctx, job.WithID(j.ID))
		return nameOfJob(j) + " is now the first of your jobs", err
	})
}
