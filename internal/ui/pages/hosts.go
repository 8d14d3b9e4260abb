package pages

import (
	"slices"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// overview is a first page that lists hosts, with a preview of the selected one.
type overview struct {
	base
	// devices is the page that every host opens in, so that they share the order of the processes.
	devices *devicesPage
}

func (overview) AllHosts() bool { return true }

// open shows the selected host, with nothing left of the one before.
func (p overview) open(m *Monitor) tea.Cmd {
	p.devices.processes.HasCursor = false
	p.devices.processes.ClearTags()
	return m.push(p.devices)
}

// divideOverview leaves room below a table of so many rows for the selected host's devices and for more, if it can.
func divideOverview(s *screen.State, body canvas.Rect, rows int) (table, preview, more canvas.Rect) {
	const trim, minPreview = 3, 6
	count, room := len(s.Host().Snapshot.Devices), body.H-rows-trim
	if room < minPreview || body.W < draw.MinBoxedWidth || count == 0 {
		return body, preview, more
	}
	if table, preview = body.CutTop(rows + trim); room-count-trim >= minPreview {
		preview, more = preview.CutTop(count + trim)
	}
	return table, preview, more
}

// hostsPage is the overview of several hosts.
type hostsPage struct{ overview }

func (*hostsPage) Hints(*screen.State) []screen.Hint {
	return append(hints(keymap.Open, "open host"), generalHints()...)
}

func (*hostsPage) Draw(body canvas.Area, s *screen.State) {
	v := newView(body, s)
	table, preview, users := divideOverview(s, s.Body(), len(s.Hosts))
	v.hosts(body.Sub(table))
	if v.table(preview, noCursor); !users.Empty() {
		usersSheet(s).draw(body.Sub(users), 0)
	}
}

func (*hostsPage) list(s *screen.State) list {
	table, _, _ := divideOverview(s, s.Body(), len(s.Hosts))
	return list{Cursor: &s.HostCursor, length: len(s.Hosts), rows: draw.RowsOf(table)}
}

func (*hostsPage) subject(s *screen.State) subject {
	return subject{refusal: "open a host first, with " + s.Keys.Key(keymap.Open)}
}

// hostTable leaves the symbols of the devices to [drawStates].
func (v *view) hostTable() screen.Table[*screen.Host] {
	most := 0
	for _, h := range v.Hosts {
		most = max(most, len(screen.Accelerators(&h.Snapshot)))
	}
	states := min(max(2*most, len("DEVICES")), 32) + 1
	return slices.Concat(screen.Table[*screen.Host]{
		{Title: "HOST", Max: 24, Cell: screen.InTone(screen.Bold, (*screen.Host).Title)},
		{Title: "FREE", Size: column.Size{Width: 6, Priority: 1}, Cell: func(h *screen.Host) screen.Phrase {
			free, total := screen.CountFree(&h.Snapshot)
			return screen.FreeCount(free, total, "")
		}},
		{Title: "DEVICES", Size: column.Size{Width: states, Min: max(states/2, 8), Good: states, Priority: 2}},
		screen.Words("MODEL", 32, column.Size{Min: 10, Good: 18, Priority: 3}, func(h *screen.Host) string { return screen.Models(&h.Snapshot) }),
	}, screen.LoadColumns(4, column.Extra, func(h *screen.Host) screen.Load { return screen.Overall(&h.Snapshot) }), screen.Table[*screen.Host]{
		{Size: column.Size{Width: column.Rest, Min: 9}, Phrases: remarksOn},
	})
}

// hosts draws the overview, a line for each host.
func (v *view) hosts(a canvas.Area) {
	b := draw.NewBox(a)
	for _, verdict := range screen.Verdicts()[:6] {
		if entry := string(verdict.Symbol) + " " + verdict.Word; b.Bottom.Room() > canvas.Width(entry)+2 {
			b.Bottom.Label(entry, draw.Toned(verdict.Tone))
		}
	}
	layout := v.hostTable().Layout(v.Hosts, 2, b.Rows().W)
	for i, line := range draw.Table(&b, layout, screen.Order{}, v.HostCursor.Top, len(v.Hosts)) {
		h := v.Hosts[i]
		switch trouble := v.Trouble(h); {
		case trouble.Text != "": // old states would pass for present ones
			draw.RowWithMessage(line, layout, h, []string{"free"}, trouble)
		case len(screen.Accelerators(&h.Snapshot)) == 0:
			draw.RowWithMessage(line, layout, h, []string{"free"}, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)...)
		default:
			draw.Row(line, layout, h)
			drawStates(layout.Find("devices").Of(line), &h.Snapshot)
		}
		if i == v.HostCursor.Index {
			draw.Highlight(line, layout[0].End())
		}
	}
	b.Top.Label(text.Count(len(v.Hosts), "host"), draw.Bold(draw.Plain))
}

// drawStates draws a symbol for each accelerator.
func drawStates(states canvas.Area, snapshot *devices.Snapshot) {
	accelerators, pitch := screen.Accelerators(snapshot), 1
	if 2*len(accelerators) <= states.W {
		pitch = 2
	}
	for i := range accelerators {
		verdict := screen.VerdictOn(&accelerators[i], snapshot)
		states.Put(i*pitch, 0, verdict.Symbol, draw.Toned(verdict.Tone))
	}
	if len(accelerators) > states.W {
		states.Put(states.W-1, 0, '…', draw.Muted)
	}
}

func remarksOn(h *screen.Host, _ int) []screen.Phrase {
	remarks := h.Faults()
	if waiting := len(h.Snapshot.Waiters); waiting > 0 {
		remarks = append(remarks, screen.Phrase{Text: strconv.Itoa(waiting) + " waiting", Tone: screen.Accent})
	}
	return remarks
}
