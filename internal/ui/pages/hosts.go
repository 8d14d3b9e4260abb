package pages

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Hosts is the overview of several hosts, with a preview of the selected one.
type Hosts struct {
	base
	// devices is the page that every host opens in, so that they share the order of the processes.
	devices *Devices
}

// AllHosts implements [screen.Page].
func (*Hosts) AllHosts() bool { return true }

// Hints implements [screen.Page].
func (*Hosts) Hints(s *screen.State) []screen.Hint {
	return append(hints(keymap.Open, "open host"), offeredHints(s)...)
}

// layout leaves room below the overview for the selected host's devices and users, if it can.
func (*Hosts) layout(s *screen.State) (overview, preview, users canvas.Rect) {
	const trim, minPreview = 3, 6
	body, count := s.Body(), len(s.Host().Snapshot.Devices)
	room := body.H - len(s.Hosts) - trim
	if room < minPreview || body.W < draw.MinBoxedWidth || count == 0 {
		return body, preview, users
	}
	overview, preview = body.CutTop(len(s.Hosts) + trim)
	if room-count-trim >= minPreview {
		preview, users = preview.CutTop(count + trim)
	}
	return overview, preview, users
}

func (p *Hosts) rows(s *screen.State) canvas.Rect {
	overview, _, _ := p.layout(s)
	return draw.RowsOf(overview)
}

// Draw implements [screen.Page].
func (p *Hosts) Draw(body canvas.Area, s *screen.State) {
	v := newView(body, s)
	overview, preview, users := p.layout(s)
	v.hosts(overview)
	v.table(preview, noCursor)
	drawSheet(body.Sub(users), s, usersContent, 0)
}

func (p *Hosts) settle(s *screen.State) { s.HostCursor.Reveal(p.rows(s).H, len(s.Hosts)) }

func (p *Hosts) list(s *screen.State) list {
	return list{s.HostCursor.Index, p.rows(s).H, s.SelectHost}
}

func (p *Hosts) open(m *Monitor) tea.Cmd { return p.devices.openHost(m) }

// openHost shows the selected host, with nothing left of the one before.
func (p *Devices) openHost(m *Monitor) tea.Cmd {
	p.processes.HasCursor = false
	p.processes.ClearTags()
	return m.push(p)
}

func (p *Hosts) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	return m.clickRow(mouse, p.rows(m.State), m.HostCursor.Top, len(m.Hosts))
}

func (*Hosts) subject(s *screen.State) subject {
	return subject{refusal: "open a host first, with " + s.Keys.Key(keymap.Open)}
}
