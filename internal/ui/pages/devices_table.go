package pages

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

type deviceColumns struct{ id, name, loadBar, load, trueLoad, memoryBar, memory, temperature, power, state draw.Cells }

func (v *view) deviceColumns(width int) deviceColumns {
	const start, minState, goodState, minBar, maxBar = 2, 10, 22, 5, 24
	id := screen.IDWidth(v.snapshot)
	b := draw.Budget{Spare: width - start - id - 1 - minState}
	load, memory, temperature, power := b.Grant(4), b.Grant(9), b.Grant(4), b.Grant(5)
	b.Spare -= goodState - minState
	name, trueLoad := 0, 0
	if b.Spare > 32 {
		trueLoad = b.Grant(5)
	}
	if b.Spare > 64 {
		name = b.Grant(20)
	}
	bars := min(max(b.Spare/4, min(b.Spare/2-1, 8)), maxBar)
	if bars < minBar {
		bars = 0
	}
	r := draw.Ruler{X: start}
	c := deviceColumns{
		id: r.Next(id), name: r.Next(name), loadBar: r.Next(bars), load: r.Next(load), trueLoad: r.Next(trueLoad),
		memoryBar: r.Next(bars),
		memory:    r.Next(memory), temperature: r.Next(temperature), power: r.Next(power),
	}
	c.state = r.Next(width - r.X)
	return c
}

// cursorMark is how the table shows the selected device.
type cursorMark int

const (
	noCursor cursorMark = iota // as in the preview of a host, which also starts at the top
	dimCursor
	brightCursor
)

// table draws a row for each device.
func (v *view) table(frame canvas.Rect, cursor cursorMark) {
	if frame.Empty() {
		return
	}
	rows, list := v.all.Sub(draw.RowsOf(frame)), v.snapshot.Devices
	preview, top := cursor == noCursor, v.host.Top
	b := draw.NewBox(v.all.Sub(frame), draw.Border, false)
	if preview {
		top = 0
		b.Top.Label(v.host.Title(), draw.Bold(draw.Accent))
	}
	b.Top.Tag(draw.Availability(v.State, v.host))
	b.Top.Tag(draw.Position(top, rows.H, len(list)), draw.Muted)
	b.Top.Label(screen.Models(v.snapshot), draw.Bold(draw.Plain))
	draw.Scrollbar(v.all, frame, draw.RowsOf(frame), top, len(list))

	c := v.deviceColumns(rows.W)
	c.heading(draw.HeadingOf(v.all, frame, draw.RowsOf(frame)))
	for y := range min(rows.H, len(list)-top) {
		line := rows.Line(0, y, rows.W)
		v.deviceRow(line, c, &list[top+y])
		if top+y == v.host.Index && !preview {
			if line.Put(0, 0, '>', draw.Muted); cursor == brightCursor {
				draw.Highlight(line, c.id.X+c.id.Width)
			}
		}
	}
}

func (c deviceColumns) heading(line canvas.Area) {
	c.id.Of(line).Text(0, 0, "DEVICE", draw.Muted)
	c.name.Of(line).Text(0, 0, "NAME", draw.Muted)
	c.state.Of(line).Text(0, 0, "STATE", draw.Muted)
	c.load.Heading(line, "LOAD")
	c.trueLoad.Heading(line, "TRUE")
	c.memory.Heading(line, "MEMORY")
	c.temperature.Heading(line, "TEMP")
	c.power.Heading(line, "POWER")
}

func (v *view) deviceRow(line canvas.Area, c deviceColumns, d *devices.Status) {
	if d.Default {
		line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Good)))
	}
	c.id.Of(line).Text(0, 0, d.ID, draw.Bold(draw.Plain))
	c.name.Of(line).Text(0, 0, screen.ShortName(d.Name), draw.Muted)
	draw.Bar(c.loadBar.Of(line), d.UtilizationPercent, screen.MetricLoad)
	c.load.Figure(line, screen.Number(d.UtilizationPercent, "%"))
	if screen.Works(d) {
		c.trueLoad.Figure(line, screen.TrueLoad(d.TrueLoad()))
	}
	draw.Bar(c.memoryBar.Of(line), screen.MetricMemory.Read(d), screen.MetricMemory)
	c.memory.Figure(line, screen.Memory(d.MemoryUsedBytes, d.MemoryTotalBytes))
	c.temperature.Figure(line, screen.Number(d.TemperatureCelsius, "°"))
	c.power.Figure(line, screen.Number(d.PowerWatts, "W"))
	state, verdict := c.state.Of(line), screen.VerdictOn(d, v.snapshot)
	state.Put(0, 0, verdict.Symbol, draw.Toned(verdict.Tone))
	brief := screen.Brief(d, v.snapshot)
	if trouble := screen.TroubleOf(v.host.History.Diagnosis(d)); trouble.Text != "" {
		// It takes the place of the lock's time and note, which matter less.
		at := slices.IndexFunc(brief, func(p screen.Phrase) bool { return p.Tone == screen.Plain || p.Tone == screen.Muted })
		if at < 1 {
			at = len(brief)
		}
		brief[0].Text = strings.TrimPrefix(brief[0].Text, "in use, ")
		brief = append(brief[:at], screen.Phrase{Text: "· " + trouble.Text, Tone: trouble.Tone})
	}
	draw.InARow(state, 2, brief...)
}
