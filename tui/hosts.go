package tui

import (
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

type hostColumns struct{ name, free, states, models, loadBar, load, memoryBar, memory, remark cells }

func (v *view) hostColumns(width int) hostColumns {
	const start, maxName, maxStates, modelsWidth, minRemark = 2, 24, 32, 18, 9
	name, states := len("HOST"), len("DEVICES")
	for _, h := range v.Hosts {
		name = max(name, min(len(h.Title()), maxName))
		states = max(states, min(2*len(screen.Accelerators(&h.Snapshot)), maxStates))
	}
	b := budget{width - start - name - 2}
	free := b.grant(6)
	if b.spare < states+modelsWidth {
		states = max(states/2, len("DEVICES"))
	}
	states = b.grant(states + 1)
	models := b.grant(min(max(b.spare/4, modelsWidth), 32, b.spare-1))
	b.spare -= minRemark
	load, memory := b.grant(4), b.grant(10)
	bars := min(b.spare/3, 20)
	if bars < 5 {
		bars = 0
	}
	r := ruler{start}
	c := hostColumns{name: r.next(name + 1), free: r.next(free), states: r.next(states), models: r.next(models),
		loadBar: r.next(bars), load: r.next(load), memoryBar: r.next(bars), memory: r.next(memory)}
	c.remark = r.next(width - r.x)
	return c
}

// hosts draws the overview, a line for each host.
func (v *view) hosts() {
	rows, top := v.all.Sub(v.layout.HostRows), v.HostCursor.Top
	b := newBox(v.all.Sub(v.layout.Hosts), border, false)
	b.top.tag(position(top, rows.H, len(v.Hosts)), muted)
	b.top.label(text.Count(len(v.Hosts), "host"), bold(plain))
	for _, verdict := range screen.Verdicts()[:6] {
		if entry := string(verdict.Symbol) + " " + verdict.Word; b.bottom.right-b.bottom.left > canvas.Width(entry)+2 {
			b.bottom.label(entry, toned(verdict.Tone))
		}
	}
	v.scrollbar(v.layout.Hosts, v.layout.HostRows, top, len(v.Hosts))

	c, heading := v.hostColumns(rows.W), v.headingOf(v.layout.Hosts, v.layout.HostRows)
	c.name.of(heading).Text(0, 0, "HOST", muted)
	c.free.of(heading).Text(0, 0, "FREE", muted)
	c.states.of(heading).Text(0, 0, "DEVICES", muted)
	c.models.of(heading).Text(0, 0, "MODEL", muted)
	c.load.of(heading).Right(c.load.width, 0, "LOAD", muted)
	c.memory.of(heading).Right(c.memory.width, 0, "MEMORY", muted)
	for y := range min(rows.H, len(v.Hosts)-top) {
		line := rows.Line(0, y, rows.W)
		v.hostRow(line, c, v.Hosts[top+y])
		if top+y == v.HostCursor.Index {
			v.highlight(line, c.name.x+c.name.width)
		}
	}
}

func (v *view) hostRow(line canvas.Area, c hostColumns, h *screen.Host) {
	c.name.of(line).Text(0, 0, h.Title(), bold(plain))
	if trouble := v.Trouble(h); trouble.Text != "" {
		inARow(line, c.free.x, trouble) // old states would pass for present ones
		return
	}
	snapshot, accelerators := &h.Snapshot, screen.Accelerators(&h.Snapshot)
	if len(accelerators) == 0 {
		inARow(line, c.free.x, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)...)
		return
	}
	free, total := screen.CountFree(snapshot)
	_, style := v.availability(h)
	c.free.of(line).Text(0, 0, strconv.Itoa(free)+"/"+strconv.Itoa(total), style)
	states, pitch := c.states.of(line), 1
	if 2*len(accelerators) <= states.W {
		pitch = 2
	}
	for i := range accelerators {
		verdict := screen.VerdictOn(&accelerators[i], snapshot)
		states.Put(i*pitch, 0, verdict.Symbol, toned(verdict.Tone))
	}
	if len(accelerators) > states.W {
		states.Put(states.W-1, 0, '…', muted)
	}
	c.models.of(line).Text(0, 0, screen.Models(snapshot), plain)
	load, used, capacity := screen.Overall(snapshot)
	bar(c.loadBar.of(line), load, screen.MetricLoad)
	c.load.figure(line, screen.Number(load, "%"))
	bar(c.memoryBar.of(line), screen.Percent(used, capacity), screen.MetricMemory)
	c.memory.figure(line, screen.Memory(used, capacity))
	remarks := h.Faults()
	if waiting := len(snapshot.Waiters); waiting > 0 {
		remarks = append(remarks, screen.Phrase{Text: strconv.Itoa(waiting) + " waiting", Tone: screen.Accent})
	}
	inARow(c.remark.of(line), 0, remarks...)
}
