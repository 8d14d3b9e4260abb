package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Devices is the main page: one host's devices, above their processes.
type Devices struct {
	base
	processes screen.ProcessList
}

func newDevices(columns []string) *Devices {
	return &Devices{processes: screen.NewProcessList(columns)}
}

func (*Devices) keys() []key {
	return slices.Concat(deviceKeys(), tableKeys(), group(groupProcesses,
		key{action: "tree", keys: "t", help: "every process, as a tree", do: on((*Devices).toggleTree)},
	), signalKeys())
}

// Hints implements [screen.Page].
func (p *Devices) Hints(s *screen.State) []screen.Hint {
	underHosts := s.Pages[0].AllHosts()
	switch {
	case underHosts && !s.Host().HasData():
		return hints(keymap.Back, "back")
	case p.processes.HasCursor && len(p.processes.TaggedProcesses()) > 0:
		return append(hints("tag", "tag", keymap.Back, "untag all"), signalHints...)
	case p.processes.HasCursor:
		return append(hints(keymap.Switch, "devices", keymap.Open, "details", keymap.Filter, "filter", "sort_next", "sort", "tree", "tree", "tag", "tag"), signalHints...)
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
	return slices.Concat(list, hints(keymap.Switch, processes, keymap.Filter, "filter"), offeredHints(s))
}

func (p *Devices) layout(s *screen.State) layout {
	snapshot := &s.Host().Snapshot
	l := layOut(s.Body(), len(snapshot.Devices), p.processes.HasCursor)
	if len(l.Panes) == 1 && snapshot.HostLoad != nil {
		l.placeFeeds()
	}
	return l
}

// CountsFree implements [screen.Page].
func (p *Devices) CountsFree(s *screen.State) bool { return !p.layout(s).Table.Empty() }

// devicesView is what the parts of the devices page are drawn from.
type devicesView struct {
	*view
	layout layout
	list   *screen.ProcessList
}

// Draw implements [screen.Page].
func (p *Devices) Draw(body canvas.Area, s *screen.State) {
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
	v.feeds()
	v.processes()
}

func (p *Devices) refresh(m *Monitor) tea.Cmd {
	p.processes.Rebuild(m.State)
	return nil
}

func (p *Devices) settle(s *screen.State) {
	p.followDevice(s)
	l := p.layout(s)
	s.Host().Reveal(l.DeviceRows.H, len(s.Host().Snapshot.Devices))
	p.processes.Reveal(l.ProcessRows.H, len(p.processes.Rows))
}

// followDevice lists the host's processes while the CPU is selected, and else the accelerators'.
func (p *Devices) followDevice(s *screen.State) {
	if d := s.Device(); d != nil && screen.IsCPU(d) != p.processes.OfHost {
		p.processes.Rebuild(s)
	}
}

func (p *Devices) focus(s *screen.State) string {
	if d := s.Device(); d != nil && screen.IsCPU(d) {
		return d.Key
	}
	return ""
}

func (p *Devices) subject(*screen.State) subject {
	s := subject{onProcesses: p.processes.HasCursor, processes: p.processes.TaggedProcesses()}
	if row, found := p.processes.Selected(); found && len(s.processes) == 0 {
		s.processes = screen.Distinct(row.Members())
	}
	return s
}

func (p *Devices) open(m *Monitor) tea.Cmd {
	switch row, hasRow := p.processes.Selected(); {
	case p.processes.HasCursor && hasRow:
		if j, found := screen.GroupOf(&m.Host().Snapshot, row); found && !p.processes.Tree {
			return m.push(&Group{group: j})
		}
		return m.push(newProcess(row))
	case !p.processes.HasCursor && m.Device() != nil:
		return m.push(newDetails())
	}
	return nil
}

func (p *Devices) back(m *Monitor) {
	switch {
	case len(p.processes.TaggedProcesses()) > 0:
		p.processes.ClearTags()
	case p.processes.Filter != "":
		p.processes.ClearTags() // those that the filter hid
		p.filter(m.State, "")
	case p.processes.HasCursor:
		p.next(m)
	default:
		m.pop()
	}
}

// next moves the cursor to the other table.
func (p *Devices) next(m *Monitor) tea.Cmd { //nolint:unparam // as tablePage has it
	p.processes.HasCursor = !p.processes.HasCursor
	return p.refresh(m)
}

func (p *Devices) askForFilter(m *Monitor) tea.Cmd { //nolint:unparam // as tablePage has it
	changed := func(words string) { p.filter(m.State, words) }
	m.Ask(Question{Label: "filter:", Value: p.processes.Filter, Hint: filterHint, Changed: changed})
	return nil
}

func (p *Devices) filter(s *screen.State, words string) {
	p.processes.Filter = words
	p.processes.Rebuild(s)
}

func (p *Devices) reverse(m *Monitor) tea.Cmd { //nolint:unparam // as tablePage has it
	p.processes.SortBy(m.State, p.processes.Order().Column)
	return nil
}

func (p *Devices) toggleTree(m *Monitor) tea.Cmd {
	p.processes.Tree = !p.processes.Tree
	return p.refresh(m)
}

func (p *Devices) tag(m *Monitor) tea.Cmd {
	if !p.processes.HasCursor {
		return m.warn("choose a process first, with " + m.Keys.Key(keymap.Switch))
	}
	p.processes.ToggleTag()
	p.processes.Select(p.processes.Index + 1)
	return nil
}

func (p *Devices) sortByNeighbour(m *Monitor, step int) tea.Cmd { //nolint:unparam // as tablePage has it
	p.processes.SortBy(m.State, neighbour(p.processes.Layout(m.State, ampleWidth), p.processes.Order().Column, step))
	return nil
}
