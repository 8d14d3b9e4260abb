package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Slurm is the user's jobs on a cluster, with a preview of the selected node.
type Slurm struct {
	base
	screen.Cursor
	// devices is the page that every node opens in.
	devices *Devices
	queue   []cluster.Job // that the lines were made from
	lines   []slurmLine
}

// slurmLine is a watched node of a job, or a job that has none.
type slurmLine struct {
	job  *cluster.Job
	node *cluster.Node
	// first says that the job's own facts go on this line.
	first bool
}

// AllHosts implements [screen.Page].
func (*Slurm) AllHosts() bool { return true }

// Hints implements [screen.Page].
func (p *Slurm) Hints(s *screen.State) []screen.Hint {
	if p.selected().node == nil {
		return offeredHints(s)
	}
	return append(hints(keymap.Open, "open node"), offeredHints(s)...)
}

func (p *Slurm) selected() slurmLine {
	if p.Index >= len(p.lines) {
		return slurmLine{}
	}
	return p.lines[p.Index]
}

// refresh keeps the cursor on its node, or else on its job.
func (p *Slurm) refresh(m *Monitor) tea.Cmd {
	jobs, was := m.Cluster.Jobs, p.selected()
	if len(jobs) > 0 && len(p.queue) > 0 && &jobs[0] == &p.queue[0] {
		return nil
	}
	p.queue, p.lines = jobs, nil
	for i := range jobs {
		if len(jobs[i].Watched) == 0 {
			p.lines = append(p.lines, slurmLine{&jobs[i], nil, true})
		}
		for n, node := range jobs[i].Watched {
			p.lines = append(p.lines, slurmLine{&jobs[i], node, n == 0})
		}
	}
	index := slices.IndexFunc(p.lines, func(l slurmLine) bool { return l.node != nil && l.node == was.node })
	if index < 0 && was.job != nil {
		index = slices.IndexFunc(p.lines, func(l slurmLine) bool { return l.job.ID == was.job.ID })
	}
	if index < 0 {
		index = p.Index
	}
	p.MoveTo(index, len(p.lines))
	return nil
}

// slurmLayout is the page's parts from the top. The last two are of the selected node.
type slurmLayout struct{ problem, jobs, preview, charts canvas.Rect }

func (p *Slurm) layout(s *screen.State) (l slurmLayout) {
	const trim, minPreview = 3, 6
	if l.jobs = s.Body(); s.Cluster.Err != nil {
		l.problem, l.jobs = l.jobs.CutTop(1)
	}
	count, room := len(s.Host().Snapshot.Devices), l.jobs.H-len(p.lines)-trim
	if count > 0 && l.jobs.W >= draw.MinBoxedWidth && room >= minPreview {
		if l.jobs, l.preview = l.jobs.CutTop(len(p.lines) + trim); room-count-trim >= minPreview {
			l.preview, l.charts = l.preview.CutTop(count + trim)
		}
	}
	return l
}

func (p *Slurm) rows(s *screen.State) canvas.Rect { return draw.RowsOf(p.layout(s).jobs) }

// settle selects the line's host, or for a line without one the login node, which is the first.
func (p *Slurm) settle(s *screen.State) {
	s.SelectHost(s.Cluster.Places[p.selected().node])
	p.Reveal(p.rows(s).H, len(p.lines))
}

func (p *Slurm) list(s *screen.State) list {
	return list{p.Index, p.rows(s).H, func(index int) {
		p.MoveTo(index, len(p.lines))
		p.settle(s)
	}}
}

func (p *Slurm) open(m *Monitor) tea.Cmd {
	switch line := p.selected(); {
	case line.job == nil:
		return nil
	case line.node == nil:
		return m.warn("job " + line.job.Label + " has no node to open: " + line.status().Text)
	}
	return p.devices.openHost(m)
}

func (p *Slurm) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	return m.clickRow(mouse, p.rows(m.State), p.Top, len(p.lines))
}

func (*Slurm) subject(s *screen.State) subject {
	return subject{refusal: "open a node first, with " + s.Keys.Key(keymap.Open)}
}
