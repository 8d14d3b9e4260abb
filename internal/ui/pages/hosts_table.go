package pages

import (
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

type hostColumns struct{ name, free, states, models, loadBar, load, memoryBar, memory, remark draw.Cells }

func (v *view) hostColumns(width int) hostColumns {
	const start, maxName, maxStates, modelsWidth, minRemark = 2, 24, 32, 18, 9
	name, states := len("HOST"), len("DEVICES")
	for _, h := range v.Hosts {
		name = max(name, min(len(h.Title()), maxName))
		states = max(states, min(2*len(screen.Accelerators(&h.Snapshot)), maxStates))
	}
	b := draw.Budget{Spare: width - start - name - 2}
	free := b.Grant(6)
	if b.Spare < states+modelsWidth {
		states = max(states/2, len("DEVICES"))
	}
	states = b.Grant(states + 1)
	models := b.Grant(min(max(b.Spare/4, modelsWidth), 32, b.Spare-1))
	b.Spare -= minRemark
	load, memory := b.Grant(4), b.Grant(10)
	bars := min(b.Spare/3, 20)
	if bars < 5 {
		bars = 0
	}
	r := draw.Ruler{X: start}
	c := hostColumns{name: r.Next(name + 1), free: r.Next(free), states: r.Next(states), models: r.Next(models),
		loadBar: r.Next(bars), load: r.Next(load), memoryBar: r.Next(bars), memory: r.Next(memory)}
	c.remark = r.Next(width - r.X)
	return c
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

	c, heading := v.hostColumns(rows.W), draw.HeadingOf(v.all, frame, draw.RowsOf(frame))
	c.name.Of(heading).Text(0, 0, "HOST", draw.Muted)
	c.free.Of(heading).Text(0, 0, "FREE", draw.Muted)
	c.states.Of(heading).Text(0, 0, "DEVICES", draw.Muted)
	c.models.Of(heading).Text(0, 0, "MODEL", draw.Muted)
	c.load.Heading(heading, "LOAD")
	c.memory.Heading(heading, "MEMORY")
	for y := range min(rows.H, len(v.Hosts)-top) {
		line := rows.Line(0, y, rows.W)
		v.hostRow(line, c, v.Hosts[top+y])
		if top+y == v.HostCursor.Index {
			draw.Highlight(line, c.name.X+c.name.Width)
		}
	}
}

func (v *view) hostRow(line canvas.Area, c hostColumns, h *screen.Host) {
	c.name.Of(line).Text(0, 0, h.Title(), draw.Bold(draw.Plain))
	if trouble := v.Trouble(h); trouble.Text != "" {
		draw.InARow(line, c.free.X, trouble) // old states would pass for present ones
		return
	}
	snapshot, accelerators := &h.Snapshot, screen.Accelerators(&h.Snapshot)
	if len(accelerators) == 0 {
		draw.InARow(line, c.free.X, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)...)
		return
	}
	free, total := screen.CountFree(snapshot)
	_, style := draw.Availability(v.State, h)
	c.free.Of(line).Text(0, 0, strconv.Itoa(free)+"/"+strconv.Itoa(total), style)
	states, pitch := c.states.Of(line), 1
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
	c.models.Of(line).Text(0, 0, screen.Models(snapshot), draw.Plain)
	load, used, capacity := screen.Overall(snapshot)
	draw.Bar(c.loadBar.Of(line), load, screen.MetricLoad)
	c.load.Figure(line, screen.Number(load, "%"))
	draw.Bar(c.memoryBar.Of(line), screen.Percent(used, capacity), screen.MetricMemory)
	c.memory.Figure(line, screen.Memory(used, capacity))
	remarks := h.Faults()
	if waiting := len(snapshot.Waiters); waiting > 0 {
		remarks = append(remarks, screen.Phrase{Text: strconv.Itoa(waiting) + " waiting", Tone: screen.Accent})
	}
	draw.InARow(c.remark.Of(line), 0, remarks...)
}
