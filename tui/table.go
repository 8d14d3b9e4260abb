package tui

import (
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// cells is a column's place on a line. It has no width if the column is left out.
type cells struct{ x, width int }

func (c cells) of(line canvas.Area) canvas.Area { return line.Line(c.x, 0, c.width) }

func (c cells) figure(line canvas.Area, text string) { figure(c.of(line), c.width, text) }

// ruler hands out the columns of a line from left to right.
type ruler struct{ x int }

func (r *ruler) next(width int) cells {
	c := cells{r.x, width}
	if width > 0 {
		r.x += width + 1
	}
	return c
}

// budget grants columns their width, in the order of their worth, while there is room.
type budget struct{ spare int }

func (b *budget) grant(width int) int {
	if width <= 0 || b.spare <= width {
		return 0
	}
	b.spare -= width + 1
	return width
}

type deviceColumns struct{ id, name, loadBar, load, memoryBar, memory, temperature, power, state cells }

func (v *view) deviceColumns(width int) deviceColumns {
	const start, minState, goodState, minBar, maxBar = 2, 10, 22, 5, 24
	id := screen.IDWidth(v.snapshot)
	b := budget{width - start - id - 1 - minState}
	load, memory, temperature, power := b.grant(4), b.grant(9), b.grant(4), b.grant(5)
	b.spare -= goodState - minState
	name := 0
	if b.spare > 64 {
		name = b.grant(20)
	}
	bars := min(max(b.spare/4, min(b.spare/2-1, 8)), maxBar)
	if bars < minBar {
		bars = 0
	}
	r := ruler{start}
	c := deviceColumns{
		id: r.next(id), name: r.next(name), loadBar: r.next(bars), load: r.next(load), memoryBar: r.next(bars),
		memory: r.next(memory), temperature: r.next(temperature), power: r.next(power),
	}
	c.state = r.next(width - r.x)
	return c
}

// table draws a row for each device.
func (v *view) table() {
	if v.layout.Table.Empty() {
		return
	}
	rows, list := v.all.Sub(v.layout.DeviceRows), v.snapshot.Devices
	preview, top := v.Page() == screen.PageHosts, v.host.Top
	b := newBox(v.all.Sub(v.layout.Table), border, false)
	if preview {
		top = 0
		b.top.label(v.host.Title(), bold(accent))
	}
	b.top.tag(v.availability(v.host))
	b.top.tag(position(top, rows.H, len(list)), muted)
	b.top.label(screen.Models(v.snapshot), bold(plain))
	v.scrollbar(v.layout.Table, v.layout.DeviceRows, top, len(list))

	c := v.deviceColumns(rows.W)
	c.heading(v.headingOf(v.layout.Table, v.layout.DeviceRows))
	for y := range min(rows.H, len(list)-top) {
		line := rows.Line(0, y, rows.W)
		v.deviceRow(line, c, &list[top+y])
		if top+y == v.host.Index && !preview {
			if line.Put(0, 0, '>', muted); !v.OnProcesses {
				v.highlight(line, c.id.x+c.id.width)
			}
		}
	}
}

func (c deviceColumns) heading(line canvas.Area) {
	c.id.of(line).Text(0, 0, "DEVICE", muted)
	c.name.of(line).Text(0, 0, "NAME", muted)
	c.state.of(line).Text(0, 0, "STATE", muted)
	c.load.of(line).Right(c.load.width, 0, "LOAD", muted)
	c.memory.of(line).Right(c.memory.width, 0, "MEMORY", muted)
	c.temperature.of(line).Right(c.temperature.width, 0, "TEMP", muted)
	c.power.of(line).Right(c.power.width, 0, "POWER", muted)
}

func (v *view) deviceRow(line canvas.Area, c deviceColumns, d *devices.Status) {
	if d.Default {
		line.Put(1, 0, '*', bold(toned(screen.Good)))
	}
	c.id.of(line).Text(0, 0, d.ID, bold(plain))
	c.name.of(line).Text(0, 0, screen.ShortName(d.Name), muted)
	bar(c.loadBar.of(line), d.UtilizationPercent, screen.MetricLoad)
	c.load.figure(line, screen.Number(d.UtilizationPercent, "%"))
	bar(c.memoryBar.of(line), screen.MetricMemory.Read(d), screen.MetricMemory)
	c.memory.figure(line, screen.Memory(d.MemoryUsedBytes, d.MemoryTotalBytes))
	c.temperature.figure(line, screen.Number(d.TemperatureCelsius, "°"))
	c.power.figure(line, screen.Number(d.PowerWatts, "W"))
	state, verdict := c.state.of(line), screen.VerdictOn(d, v.snapshot)
	state.Put(0, 0, verdict.Symbol, toned(verdict.Tone))
	inARow(state, 2, screen.Brief(d, v.snapshot)...)
}

// availability says how many of a host's accelerators are free, if that is known.
func (v *view) availability(h *screen.Host) (string, canvas.Style) {
	free, total := screen.CountFree(&h.Snapshot)
	switch {
	case total == 0 || v.Trouble(h).Text != "":
		return "", muted
	case free == 0:
		return "0/" + strconv.Itoa(total) + " free", muted
	}
	return strconv.Itoa(free) + "/" + strconv.Itoa(total) + " free", bold(toned(screen.Good))
}
