package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// devicesPage is the main page: one host's devices, above their processes.
type devicesPage struct {
	base
	processes screen.ProcessList
}

func (p *devicesPage) Hints(s *screen.State) []screen.Hint {
	underHosts := s.Pages[0].AllHosts()
	switch {
	case underHosts && !s.Host().HasData():
		return hints(keymap.Back, "back")
	case p.processes.HasCursor && p.tagged() > 0:
		return signalHints("tag", "tag", keymap.Back, "untag all")
	case p.processes.HasCursor:
		return signalHints(keymap.Switch, "devices", keymap.Open, "details", keymap.Filter, "filter", "sort_next", "sort", "tree", "tree", "tag", "tag")
	}
	list := append(deviceHints(s), hints(keymap.Open, "details")...)
	processes := keymap.Action("processes")
	if reachesJobs(s) {
		if list = append(list, hints("jobs", "jobs")...); s.Width < 84 {
			processes = "procs"
		}
	}
	if s.Cluster != nil {
		list = append(list, hints(keymap.Back, "Slurm")...)
	} else if underHosts {
		list = append(list, hints(keymap.Back, "hosts")...)
	}
	return slices.Concat(list, hints(keymap.Switch, processes, keymap.Filter, "filter"), generalHints())
}

func (p *devicesPage) layout(s *screen.State) layout {
	snapshot := &s.Host().Snapshot
	l := layOut(s.Body(), len(snapshot.Devices), p.processes.HasCursor)
	if len(l.Panes) == 1 && snapshot.HostLoad != nil {
		l.placeHostIO()
	}
	return l
}

func (p *devicesPage) CountsFree(s *screen.State) bool { return !p.layout(s).Table.Empty() }

// devicesView is what the parts of the devices page are drawn from.
type devicesView struct {
	*view
	layout layout
	list   *screen.ProcessList
}

func (p *devicesPage) Draw(body canvas.Area, s *screen.State) {
	if !s.Host().HasData() {
		draw.Centre(body, s.Trouble(s.Host()))
		return
	}
	v := devicesView{newView(body, s), p.layout(s), &p.processes}
	for i, pane := range v.layout.Panes {
		v.pane(body.Sub(pane), i)
	}
	cursor := brightCursor
	if p.processes.HasCursor {
		cursor = dimCursor
	}
	v.table(v.layout.Table, cursor)
	v.focus()
	v.hostIO()
	v.processes()
}

func (p *devicesPage) refresh(m *Monitor) tea.Cmd {
	p.processes.Rebuild(m.State)
	return nil
}

func (p *devicesPage) settle(m *Monitor) {
	s := m.State
	p.followDevice(s)
	l := p.layout(s)
	s.Host().Reveal(l.DeviceRows.H, len(s.Host().Snapshot.Devices))
	p.processes.Reveal(l.ProcessRows.H, len(p.processes.Rows))
}

// followDevice lists the host's processes while the CPU is selected, and else the accelerators'.
func (p *devicesPage) followDevice(s *screen.State) {
	if d := s.Device(); d != nil && screen.IsCPU(d) != p.processes.OfHost {
		p.processes.Rebuild(s)
	}
}

func (p *devicesPage) focus(s *screen.State) string {
	if d := s.Device(); d != nil && screen.IsCPU(d) {
		return d.Key
	}
	return ""
}

func (p *devicesPage) subject(*screen.State) subject {
	s := subject{onProcesses: p.processes.HasCursor, processes: p.processes.TaggedProcesses()}
	if row := p.processes.Selected(); row.Process != nil && len(s.processes) == 0 {
		s.processes = screen.Distinct(row.Members())
	}
	return s
}

func (p *devicesPage) open(m *Monitor) tea.Cmd {
	switch row := p.processes.Selected(); {
	case p.processes.HasCursor && row.Process != nil:
		if j, found := screen.GroupOf(&m.Host().Snapshot, row); found && !p.processes.Tree {
			return m.push(&groupPage{group: j, ranks: screen.List[screen.Row]{Rows: j.Members}})
		}
		return m.push(newProcess(row))
	case !p.processes.HasCursor && m.Device() != nil:
		return m.push(newDetails())
	}
	return nil
}

func (p *devicesPage) back(m *Monitor) tea.Cmd {
	switch {
	case undoChoice(p, m.State):
		return nil
	case p.processes.HasCursor:
		return p.next(m)
	}
	return m.pop()
}

func (p *devicesPage) choices() *screen.Choices { return &p.processes.Choices }
func (p *devicesPage) rebuild(s *screen.State)  { p.processes.Rebuild(s) }
func (p *devicesPage) tagged() int              { return len(p.processes.TaggedProcesses()) }

func (p *devicesPage) nextColumn(s *screen.State, step int) string {
	return neighbour(p.processes.Layout(s, ampleWidth), p.processes.Order.Column, step)
}

// next moves the cursor to the other table.
func (p *devicesPage) next(m *Monitor) tea.Cmd {
	p.processes.HasCursor = !p.processes.HasCursor
	return p.refresh(m)
}

func (p *devicesPage) toggleTree(m *Monitor) tea.Cmd {
	p.processes.Tree = !p.processes.Tree
	return p.refresh(m)
}

func (p *devicesPage) tag(m *Monitor) tea.Cmd {
	if !p.processes.HasCursor {
		return m.warn("choose a process first, with " + m.Keys.Key(keymap.Switch))
	}
	p.processes.ToggleTag()
	p.processes.MoveTo(p.processes.Index+1, len(p.processes.Rows))
	return nil
}

func (p *devicesPage) list(s *screen.State) list {
	l, host := p.layout(s), s.Host()
	if p.processes.HasCursor {
		return list{Cursor: &p.processes.Cursor, length: len(p.processes.Rows), rows: l.ProcessRows}
	}
	l.DeviceRows.H = max(l.DeviceRows.H, l.PerColumn) // among panes, a page is a column
	return list{&host.Cursor, len(host.Snapshot.Devices), l.DeviceRows, func() {
		s.SelectDevice(host.Index)
		p.followDevice(s)
	}}
}

// sideways goes to the pane in the next column, or else to the next device.
func (p *devicesPage) sideways(m *Monitor, step int) {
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
func (p *devicesPage) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	l := p.layout(m.State)
	under := func(r canvas.Rect) bool { return r.Contains(mouse.X, mouse.Y) }
	switches := under(l.Body) && under(l.Processes) != p.processes.HasCursor
	if switches {
		p.next(m)
	}
	if name := clickedTitle(mouse, l.Processes, p.processes.Layout(m.State, l.ProcessRows.W)); name != "" {
		return sortBy(p, m, name)
	}
	return m.click(mouse, max(p.list(m.State).indexAt(mouse), slices.IndexFunc(l.Panes, under)), !switches)
}
