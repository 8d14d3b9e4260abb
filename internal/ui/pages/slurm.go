package pages

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// slurmPage is the user's jobs on a cluster, with a preview of the selected node.
type slurmPage struct {
	overview
	lines screen.List[slurmLine]
	queue []cluster.Job // that the lines were made from
}

// slurmLine is a watched node of a job, or a job that has none.
type slurmLine struct {
	job  *cluster.Job
	node *cluster.Node
	// first says that the job's own facts go on this line.
	first bool
}

func (p *slurmPage) Hints(*screen.State) []screen.Hint {
	if p.lines.Selected().node == nil {
		return generalHints()
	}
	return append(hints(keymap.Open, "open node"), generalHints()...)
}

// refresh keeps the cursor on its node, or else on its job.
func (p *slurmPage) refresh(m *Monitor) tea.Cmd { //nolint:unparam // as page has it
	jobs, was := m.Cluster.Jobs, p.lines.Selected()
	if len(jobs) > 0 && len(p.queue) > 0 && &jobs[0] == &p.queue[0] {
		return nil
	}
	p.queue, p.lines.Rows = jobs, nil
	for i := range jobs {
		if len(jobs[i].Watched) == 0 {
			p.lines.Rows = append(p.lines.Rows, slurmLine{&jobs[i], nil, true})
		}
		for n, node := range jobs[i].Watched {
			p.lines.Rows = append(p.lines.Rows, slurmLine{&jobs[i], node, n == 0})
		}
	}
	p.lines.Follow(
		func(l slurmLine) bool { return l.node != nil && l.node == was.node },
		func(l slurmLine) bool { return was.job != nil && l.job.ID == was.job.ID },
	)
	return nil
}

// slurmLayout is the page's parts from the top. The last two are of the selected node.
type slurmLayout struct{ problem, jobs, preview, charts canvas.Rect }

func (p *slurmPage) layout(s *screen.State) (l slurmLayout) {
	body := s.Body()
	if s.Cluster.Err != nil {
		l.problem, body = body.CutTop(1)
	}
	l.jobs, l.preview, l.charts = divideOverview(s, body, len(p.lines.Rows))
	return l
}

// selectHost selects the line's host, or for a line without one the login node, which is the first.
func (p *slurmPage) selectHost(s *screen.State) {
	s.HostCursor.MoveTo(s.Cluster.Places[p.lines.Selected().node], len(s.Hosts))
}

func (p *slurmPage) settle(m *Monitor) {
	p.selectHost(m.State)
	p.list(m.State).reveal()
}

func (p *slurmPage) list(s *screen.State) list {
	return list{&p.lines.Cursor, len(p.lines.Rows), draw.RowsOf(p.layout(s).jobs), func() { p.selectHost(s) }}
}

func (p *slurmPage) open(m *Monitor) tea.Cmd {
	switch line := p.lines.Selected(); {
	case line.job == nil:
		return nil
	case line.node == nil:
		return m.warn("job " + line.job.Label + " has no node to open: " + line.status().Text)
	}
	return p.overview.open(m)
}

func (*slurmPage) subject(s *screen.State) subject {
	return subject{refusal: "open a node first, with " + s.Keys.Key(keymap.Open)}
}
