package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// jobsPage is the page of the jobs that the user has submitted on a host, with a log and a plot.
type jobsPage struct {
	base
	feed jobFeed
	jobs screen.JobList
	log  jobLog
	plot jobPlot
	// logOnly gives the log the whole page, and largePlot gives the plot most of it.
	logOnly, largePlot bool

	// Each of the two fetches one thing at a time.
	fetchingList, fetchingPanes bool
	// fetches counts those of the list, so that a timer knows whether one has come since.
	fetches int
}

func reachesJobs(s *screen.State) bool { return s.Host().Service != nil }

func showJobs(m *Monitor) tea.Cmd { return toggle(m, &jobsPage{}) }

func jobKeys() []key {
	keys := slices.Concat([]key{
		{action: "jobs", keys: "J", help: "your jobs, logs and plots", do: showJobs, refusal: "submitted jobs cannot be seen from here"},
		{action: "plot", keys: "p", help: "a large plot, or the log again", do: on((*jobsPage).togglePlot)},
		{action: "log_scale", keys: "y", help: "plot on a log scale", do: on((*jobsPage).toggleScale)},
		{action: "why", keys: "w", help: "why it is slow, and at which line", do: on((*jobsPage).explain)},
		{action: "next_match", keys: "n", help: "next match in the log", do: toMatch(1)},
		{action: "previous_match", keys: "N", help: "previous match in the log", do: toMatch(-1)},
	}, jobActionKeys())
	for i := range keys {
		keys[i].applies = reachesJobs
	}
	return group(groupJobs, keys...)
}

func (p *jobsPage) Hints(s *screen.State) []screen.Hint {
	row, list := p.jobs.Selected(), hints(keymap.Back, "back")
	switch {
	case len(row.Jobs()) == 0:
		return list
	case p.logOnly:
		list = append(list, hints(keymap.Filter, "search", "why", "why")...)
		if len(p.log.matches) > 0 {
			list = append(list, hints("previous_match", "previous", "next_match", "next")...)
		}
		if p.log.paused {
			list = append(list, hints("last", "follow")...)
		}
		return append(list, jobActionHints(p.targets())...)
	case p.largePlot:
		list = append(list, hints(keymap.Switch, "metric", "log_scale", "log scale", "tag", "tag")...)
	case row.Job != nil:
		list = append(list, hints(keymap.Open, "log", "plot", "plot", "tag", "tag")...)
	case row.Sweep.Folded:
		list = append(list, hints(keymap.Open, "unfold", "plot", "plot", "tag", "tag")...)
	default:
		list = append(list, hints(keymap.Open, "fold", "plot", "plot", "tag", "tag")...)
	}
	if p.tagged() > 0 {
		list[0].Does = "untag"
		return append(list, jobActionHints(p.targets())...)
	}
	list = slices.Concat(list, hints(keymap.Filter, "filter", "sort_next", "sort"), jobActionHints(p.targets()))
	if !p.largePlot && !p.layout(s.Body()).plot.Empty() {
		list = append(list, hints(keymap.Switch, "metric")...)
	}
	return list
}

// jobsLayout says where the parts of the page are. One that is not shown is empty.
type jobsLayout struct{ table, log, plot canvas.Rect }

// layout gives the list what it needs, up to about half of the page. Below it are the log and the plot,
// or in a narrow terminal the one that suits the row under the cursor.
func (p *jobsPage) layout(body canvas.Rect) (l jobsLayout) {
	const trim, minForPanes, minForBoth = 3, 12, 130
	share := 60
	switch {
	case p.logOnly:
		return jobsLayout{log: body}
	case p.largePlot && body.H < minForPanes:
		return jobsLayout{plot: body}
	case len(p.jobs.Rows) == 0 || body.H < minForPanes:
		return jobsLayout{table: body}
	case p.largePlot:
		share = 37
	}
	var rest canvas.Rect
	l.table, rest = body.CutTop(min(len(p.jobs.Rows)+trim, body.H*share/100))
	switch {
	case p.largePlot || p.jobs.Selected().Job == nil:
		l.plot = rest
	case body.W >= minForBoth && len(p.plot.metrics) > 0:
		l.log, l.plot = rest.CutLeft(rest.W / 2)
	default:
		l.log = rest
	}
	return l
}

func (p *jobsPage) settle(m *Monitor) {
	id := 0
	if j := p.jobs.Selected().Job; j != nil {
		id = j.ID
	}
	if p.logOnly = p.logOnly && id != 0; id != p.log.id {
		p.log = jobLog{id: id, whole: p.logOnly}
	}
	p.plot.choose(&p.jobs)
	l := p.layout(m.Body())
	if !l.table.Empty() {
		p.jobs.Reveal(draw.RowsOf(l.table).H, len(p.jobs.Rows))
	}
	p.log.fit(linesOf(l.log))
}

func (p *jobsPage) list(s *screen.State) list {
	if p.logOnly {
		return p.log.list()
	}
	return list{Cursor: &p.jobs.Cursor, length: len(p.jobs.Rows), rows: draw.RowsOf(p.layout(s.Body()).table)}
}

func (p *jobsPage) moved(m *Monitor) tea.Cmd { return p.fetchPanes(m, false) }

// sideways folds and unfolds, or in a log goes to the next job's.
func (p *jobsPage) sideways(_ *Monitor, step int) {
	if !p.logOnly {
		p.jobs.Fold(step < 0)
		return
	}
	for i := p.jobs.Index + step; i >= 0 && i < len(p.jobs.Rows); i += step {
		if p.jobs.Rows[i].Job != nil {
			p.jobs.Index = i
			return
		}
	}
}

func (p *jobsPage) open(m *Monitor) tea.Cmd {
	if row := p.jobs.Selected(); row.Job != nil {
		p.showLog(!p.logOnly)
	} else if row.Sweep != nil {
		p.jobs.Fold(!row.Sweep.Folded)
	}
	return p.moved(m)
}

func (p *jobsPage) showLog(alone bool) {
	p.logOnly, p.log.paused = alone, false
	if p.log.search(""); alone && !p.log.whole {
		p.log.whole, p.log.fetched = true, p.log.fetched && !p.log.cutShort
	}
}

func (p *jobsPage) back(m *Monitor) tea.Cmd {
	switch {
	case p.log.pattern != nil:
		p.log.search("")
	case p.logOnly:
		p.showLog(false)
	case undoChoice(p, m.State):
	case p.largePlot:
		p.largePlot = false
	default:
		return m.pop()
	}
	return p.moved(m)
}

func (p *jobsPage) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	table := p.layout(m.Body()).table
	if name := clickedTitle(mouse, table, p.fields(draw.RowsOf(table).W)); name != "" {
		return sortBy(p, m, name)
	}
	return p.base.point(m, mouse)
}

func (p *jobsPage) choices() *screen.Choices { return &p.jobs.Choices }
func (p *jobsPage) rebuild(*screen.State)    { p.jobs.Rebuild() }
func (p *jobsPage) tagged() int              { return len(p.jobs.TaggedJobs()) }

// nextColumn starts with the plot's metric, which puts the best job first.
func (p *jobsPage) nextColumn(_ *screen.State, step int) string {
	if metric := p.plot.metric(); p.jobs.Order.Column == "" && p.jobs.Table.Find(metric) != nil {
		return metric
	}
	return neighbour(p.fields(ampleWidth), p.jobs.Order.Column, step)
}

func (p *jobsPage) tag(m *Monitor) tea.Cmd {
	if !p.logOnly {
		p.jobs.ToggleTag()
		p.jobs.MoveTo(p.jobs.Index+1, len(p.jobs.Rows))
	}
	return p.moved(m)
}

// next shows the next metric.
func (p *jobsPage) next(*Monitor) tea.Cmd {
	p.plot.nextMetric()
	return nil
}

func (p *jobsPage) togglePlot(m *Monitor) tea.Cmd {
	p.largePlot = !p.largePlot || p.logOnly
	p.showLog(false)
	return p.moved(m)
}

func (p *jobsPage) toggleScale(*Monitor) tea.Cmd {
	p.plot.logScale = !p.plot.logScale
	return nil
}

func toMatch(step int) handler {
	return on(func(p *jobsPage, _ *Monitor) tea.Cmd {
		p.log.toMatch(step)
		return nil
	})
}

// targets returns what a key acts on: the job whose log fills the page, else the tagged jobs, else the row's.
func (p *jobsPage) targets() []*job.Job {
	if tagged := p.jobs.TaggedJobs(); len(tagged) > 0 && !p.logOnly {
		return tagged
	}
	return p.jobs.Selected().Jobs()
}
