package model

import (
	"math"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// list is whatever the arrow keys move in.
type list struct {
	index, page int
	moveTo      func(index int)
}

func (m *Model) activeList(layout screen.Layout) list {
	s := m.state
	switch {
	case s.Page() == screen.PageHosts:
		return list{s.HostCursor.Index, layout.HostRows.H, s.SelectHost}
	case s.Page() != screen.PageDevices:
		return list{s.Scroll, layout.SheetLines.H, func(line int) { s.Scroll = max(line, 0) }}
	case s.OnProcesses:
		return list{s.Processes.Index, layout.ProcessRows.H, s.Processes.Select}
	}
	return list{s.Host().Index, max(layout.DeviceRows.H, layout.PerColumn), s.SelectDevice}
}

func (m *Model) move(command screen.Command) {
	layout := m.state.Layout()
	l := m.activeList(layout)
	switch command {
	case screen.Up:
		l.moveTo(l.index - 1)
	case screen.Down:
		l.moveTo(l.index + 1)
	case screen.PageUp:
		l.moveTo(l.index - max(l.page, 1))
	case screen.PageDown:
		l.moveTo(l.index + max(l.page, 1))
	case screen.First:
		l.moveTo(0)
	case screen.Last:
		l.moveTo(math.MaxInt32)
	case screen.Left:
		m.moveSideways(-1, layout)
	case screen.Right:
		m.moveSideways(1, layout)
	}
}

// moveSideways goes to the pane in the next column, or else to the next device.
func (m *Model) moveSideways(step int, layout screen.Layout) {
	s := m.state
	index := s.Host().Index
	switch {
	case s.Page() != screen.PageDetails && (s.Page() != screen.PageDevices || s.OnProcesses):
	case index == 0 || layout.PerColumn == 0 || layout.PerColumn == len(layout.Panes)-1:
		s.Scroll = 0
		s.SelectDevice(index + step)
	default:
		column, last := (index-1)/layout.PerColumn+step, (len(layout.Panes)-2)/layout.PerColumn
		if column >= 0 && column <= last {
			s.SelectDevice(index + step*layout.PerColumn)
		}
	}
}

func (m *Model) pointed(mouse tea.MouseEvent) {
	if mouse.Action != tea.MouseActionPress || m.question != nil || m.early.holding {
		return
	}
	s, layout := m.state, m.state.Layout()
	if onProcesses := layout.Processes.Contains(mouse.X, mouse.Y); s.Page() == screen.PageDevices && onProcesses != s.OnProcesses && layout.Body.Contains(mouse.X, mouse.Y) {
		m.focusProcesses(onProcesses)
		if mouse.Button == tea.MouseButtonLeft {
			m.click(mouse.X, mouse.Y, layout, false)
			return
		}
	}
	switch mouse.Button {
	case tea.MouseButtonWheelUp:
		m.move(screen.Up)
	case tea.MouseButtonWheelDown:
		m.move(screen.Down)
	case tea.MouseButtonLeft:
		m.click(mouse.X, mouse.Y, layout, true)
	}
}

// click selects what is under the pointer, or opens it if it was selected already.
func (m *Model) click(x, y int, layout screen.Layout, mayOpen bool) {
	s, rows := m.state, layout.ProcessRows
	index, length := -1, len(s.Host().Snapshot.Devices)
	switch {
	case s.Page() == screen.PageHosts && layout.HostRows.Contains(x, y):
		index, length = s.HostCursor.Top+y-layout.HostRows.Y, len(s.Hosts)
	case s.Page() != screen.PageDevices:
	case rows.Contains(x, y):
		index, length = s.Processes.Top+y-rows.Y, len(s.Processes.Rows)
	case rows.Contains(x, y+1) && screen.Boxed(layout.Processes):
		for _, f := range s.Fields(rows.W) {
			if at := x - rows.X; at >= f.X && at < f.X+f.Width {
				s.SortBy(f.Column)
			}
		}
	case layout.DeviceRows.Contains(x, y):
		index = s.Host().Top + y - layout.DeviceRows.Y
	default:
		index = slices.IndexFunc(layout.Panes, func(pane canvas.Rect) bool { return pane.Contains(x, y) })
	}
	switch l := m.activeList(layout); {
	case index < 0 || index >= length:
	case index == l.index && mayOpen:
		m.open()
	default:
		l.moveTo(index)
	}
}
