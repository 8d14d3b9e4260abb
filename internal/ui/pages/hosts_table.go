package pages

import (
	"slices"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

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
			if free == 0 {
				return screen.Phrase{Text: "0/" + strconv.Itoa(total), Tone: screen.Muted}
			}
			return screen.Phrase{Text: strconv.Itoa(free) + "/" + strconv.Itoa(total), Tone: screen.Good | screen.Bold}
		}},
		{Title: "DEVICES", Size: column.Size{Width: states, Min: max(states/2, 8), Good: states, Priority: 2}},
		{
			Title: "MODEL", Max: 32, Size: column.Size{Min: 10, Good: 18, Priority: 3},
			Cell: func(h *screen.Host) screen.Phrase { return screen.Phrase{Text: screen.Models(&h.Snapshot)} },
		},
	}, screen.LoadColumns(4, column.Extra, func(h *screen.Host) screen.Load { return screen.Overall(&h.Snapshot) }), screen.Table[*screen.Host]{
		{Size: column.Size{Width: column.Rest, Min: 9}, Phrases: remarksOn},
	})
}

// hosts draws the overview, a line for each host.
func (v *view) hosts(frame canvas.Rect) {
	rows, top := v.all.Sub(draw.RowsOf(frame)), v.HostCursor.Top
	b := draw.NewBox(v.all.Sub(frame), draw.Border, false)
	b.Top.Tag(draw.Position(top, rows.H, len(v.Hosts)), draw.Muted)
	b.Top.Label(text.Count(len(v.Hosts), "host"), draw.Bold(draw.Plain))
	for _, verdict := range screen.Verdicts()[:6] {
		if entry := string(verdict.Symbol) + " " + verdict.Word; b.Bottom.Room() > canvas.Width(entry)+2 {
			b.Bottom.Label(entry, draw.Toned(verdict.Tone))
		}
	}
	draw.Scrollbar(v.all, frame, draw.RowsOf(frame), top, len(v.Hosts))

	layout := v.hostTable().Layout(v.Hosts, 2, rows.W)
	draw.Heading(draw.HeadingOf(v.all, frame, draw.RowsOf(frame)), layout)
	for y := range min(rows.H, len(v.Hosts)-top) {
		line, h := rows.Line(0, y, rows.W), v.Hosts[top+y]
		switch trouble := v.Trouble(h); {
		case trouble.Text != "": // old states would pass for present ones
			draw.RowWithMessage(line, layout, h, []string{"free"}, trouble)
		case len(screen.Accelerators(&h.Snapshot)) == 0:
			draw.RowWithMessage(line, layout, h, []string{"free"}, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)...)
		default:
			draw.Row(line, layout, h)
			drawStates(layout.Find("devices").Of(line), &h.Snapshot)
		}
		if top+y == v.HostCursor.Index {
			draw.Highlight(line, layout[0].End())
		}
	}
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
