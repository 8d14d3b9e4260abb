package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

func (p *Devices) list(s *screen.State) list {
	l := p.layout(s)
	if p.processes.HasCursor {
		return list{p.processes.Index, l.ProcessRows.H, p.processes.Select}
	}
	return list{s.Host().Index, max(l.DeviceRows.H, l.PerColumn), func(index int) {
		s.SelectDevice(index)
		p.followDevice(s)
	}}
}

// sideways goes to the pane in the next column, or else to the next device.
func (p *Devices) sideways(m *Monitor, step int) {
	l := p.layout(m.State)
	index := m.Host().Index
	moveTo := p.list(m.State).moveTo
	switch {
	case p.processes.HasCursor:
	case index == 0 || l.PerColumn == 0 || l.PerColumn == len(l.Panes)-1:
		moveTo(index + step)
	default:
		to, last := (index-1)/l.PerColumn+step, (len(l.Panes)-2)/l.PerColumn
		if to >= 0 && to <= last {
			moveTo(index + step*l.PerColumn)
		}
	}
}

// point first moves the cursor to the table under the pointer.
func (p *Devices) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	l := p.layout(m.State)
	x := mouse.X
	y := mouse.Y
	switches := l.Body.Contains(x, y) && l.Processes.Contains(x, y) != p.processes.HasCursor
	if switches {
		p.next(m)
	}
	count := len(m.Host().Snapshot.Devices)
	switch rows := l.ProcessRows; {
	case mouse.Button != tea.MouseButtonLeft:
		return nil
	case rows.Contains(x, y):
		return m.click(p.processes.Top+y-rows.Y, len(p.processes.Rows), !switches)
	case rows.Contains(x, y+1) && draw.Boxed(l.Processes):
		for _, f := range p.processes.Layout(m.State, rows.W) {
			if at := x - rows.X; at >= f.X && at < f.End() {
				p.processes.SortBy(m.State, f.Name)
			}
		}
		return nil
	case l.DeviceRows.Contains(x, y):
		return m.click(m.Host().Top+y-l.DeviceRows.Y, count, !switches)
	}
	return m.click(slices.IndexFunc(l.Panes, func(pane canvas.Rect) bool { return pane.Contains(x, y) }), count, !switches)
}
