package pages

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Jobs is the page of the jobs that the user has submitted on a host, with a log and a plot.
type Jobs struct {
	base
	feed jobFeed
	jobs screen.JobList
	log  jobLog
	plot jobPlot
	// logOnly gives the log the whole page, and largePlot gives the plot most of it.
	logOnly, largePlot bool

	listPoll, panePoll poller
	// fetches counts those of the list, so that a timer knows whether one has come since.
	fetches int
}

const groupJobs = "submitted jobs"

func reachesJobs(s *screen.State) bool { return s.Host().Jobs != nil }

func (*Jobs) keys() []key {
	keys := slices.Concat([]key{
		{action: "jobs", keys: "J", help: "your jobs, logs and plots", do: openJobs},
		{action: "plot", keys: "p", help: "a large plot, or the log again", do: on((*Jobs).togglePlot)},
		{action: "log_scale", keys: "y", help: "plot on a log scale", do: on((*Jobs).toggleScale)},
		{action: "why", keys: "w", help: "why it is slow, and at which line", do: on((*Jobs).explain)},
		{action: "next_match", keys: "n", help: "next match in the log", do: toMatch(1)},
		{action: "previous_match", keys: "N", help: "previous match in the log", do: toMatch(-1)},
	}, jobActionKeys())
	for i := range keys {
		keys[i].applies = reachesJobs
	}
	return group(groupJobs, keys...)
}

func openJobs(m *Monitor) tea.Cmd {
	if !reachesJobs(m.State) {
		return m.warn("submitted jobs cannot be seen from here")
	}
	return toggle(func() *Jobs { return &Jobs{} })(m)
}

// Hints implements [screen.Page].
func (p *Jobs) Hints(s *screen.State) []screen.Hint {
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
	if len(p.jobs.TaggedJobs()) > 0 {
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
func (p *Jobs) layout(body canvas.Rect) (l jobsLayout) {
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

func (p *Jobs) settle(s *screen.State) {
	id := 0
	if j := p.jobs.Selected().Job; j != nil {
		id = j.ID
	}
	if p.logOnly = p.logOnly && id != 0; id != p.log.id {
		p.log = jobLog{id: id, whole: p.logOnly}
	}
	p.plot.choose(&p.jobs)
	l := p.layout(s.Body())
	if !l.table.Empty() {
		p.jobs.Reveal(draw.RowsOf(l.table).H, len(p.jobs.Rows))
	}
	p.log.fit(linesOf(l.log))
}

func (p *Jobs) list(s *screen.State) list {
	if p.logOnly {
		return list{p.log.scroll.YOffset, p.log.scroll.Height, p.log.scrollTo}
	}
	return list{p.jobs.Index, draw.RowsOf(p.layout(s.Body()).table).H, func(index int) { p.jobs.MoveTo(index, len(p.jobs.Rows)) }}
}

func (p *Jobs) moved(m *Monitor) tea.Cmd { return p.fetchPanes(m, false) }

// sideways folds and unfolds, or in a log goes to the next job's.
func (p *Jobs) sideways(_ *Monitor, step int) {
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

func (p *Jobs) open(m *Monitor) tea.Cmd {
	if row := p.jobs.Selected(); row.Job != nil {
		p.showLog(!p.logOnly)
	} else if row.Sweep != nil {
		p.jobs.Fold(!row.Sweep.Folded)
	}
	return p.moved(m)
}

func (p *Jobs) showLog(alone bool) {
	p.logOnly, p.log.paused = alone, false
	if p.log.search(""); alone && !p.log.whole {
		p.log.whole, p.log.fetched = true, p.log.fetched && !p.log.cutShort
	}
}

func (p *Jobs) back(m *Monitor) {
	switch {
	case p.log.pattern != nil:
		p.log.search("")
	case p.logOnly:
		p.showLog(false)
	case len(p.jobs.TaggedJobs()) > 0:
		p.jobs.ClearTags()
	case p.jobs.Filter != "":
		p.jobs.ClearTags() // those that the filter hid
		p.filter("")
	case p.largePlot:
		p.largePlot = false
	default:
		m.pop()
	}
}

func (p *Jobs) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	rows := draw.RowsOf(p.layout(m.Body()).table)
	if mouse.Button == tea.MouseButtonLeft && mouse.Y == rows.Y-1 {
		for _, f := range p.fields(rows.W) {
			if at := mouse.X - rows.X; at >= f.X && at < f.End() && f.Title != "" {
				p.jobs.SortBy(f.Label())
			}
		}
	}
	return m.clickRow(mouse, rows, p.jobs.Top, len(p.jobs.Rows))
}

func (p *Jobs) askForFilter(m *Monitor) tea.Cmd { //nolint:unparam // as tablePage has it
	if p.logOnly {
		m.Ask(Question{Label: "search:", Value: p.log.query, Hint: filterHint, Changed: p.log.search})
	} else {
		m.Ask(Question{Label: "filter:", Value: p.jobs.Filter, Hint: filterHint, Changed: p.filter})
	}
	return nil
}

func (p *Jobs) filter(words string) {
	p.jobs.Filter = words
	p.jobs.Rebuild()
}

// sortByNeighbour starts with the plot's metric, which puts the best job first.
func (p *Jobs) sortByNeighbour(m *Monitor, step int) tea.Cmd {
	if metric := p.plot.metric(); p.jobs.Order.Column == "" && metric != "" && p.jobs.Table.Find(metric) != nil {
		p.jobs.SortBy(metric)
	} else {
		p.jobs.SortBy(neighbour(p.fields(ampleWidth), p.jobs.Order.Column, step))
	}
	return p.moved(m)
}

func (p *Jobs) reverse(m *Monitor) tea.Cmd {
	p.jobs.Order.Column = cmp.Or(p.jobs.Order.Column, "ID")
	p.jobs.SortBy(p.jobs.Order.Column)
	return p.moved(m)
}

func (p *Jobs) tag(m *Monitor) tea.Cmd {
	if !p.logOnly {
		p.jobs.ToggleTag()
		p.jobs.MoveTo(p.jobs.Index+1, len(p.jobs.Rows))
	}
	return p.moved(m)
}

// next shows the next metric.
func (p *Jobs) next(*Monitor) tea.Cmd { //nolint:unparam // as tablePage has it
	p.plot.nextMetric()
	return nil
}

func (p *Jobs) togglePlot(m *Monitor) tea.Cmd {
	p.largePlot = !p.largePlot || p.logOnly
	p.showLog(false)
	return p.moved(m)
}

func (p *Jobs) toggleScale(*Monitor) tea.Cmd {
	p.plot.logScale = !p.plot.logScale
	return nil
}

func toMatch(step int) handler {
	return on(func(p *Jobs, _ *Monitor) tea.Cmd {
		p.log.toMatch(step)
		return nil
	})
}

// targets returns what a key acts on: the job whose log fills the page, else the tagged jobs, else the row's.
func (p *Jobs) targets() []*job.Job {
	if tagged := p.jobs.TaggedJobs(); len(tagged) > 0 && !p.logOnly {
		return tagged
	}
	return p.jobs.Selected().Jobs()
}
