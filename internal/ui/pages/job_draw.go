package pages

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

type jobLayout struct{ summary, ranks, graphs, workers canvas.Rect }

// layout gives room in the order of worth: a rank or two, the verdict, the graphs, more ranks, the workers.
func (p *Job) layout(body canvas.Rect) jobLayout {
	const tableTrim, minGraphs, goodGraphs, minWorkers, maxWorkers = 3, 6, 16, 5, 11
	ranks := len(p.job.Members) + tableTrim
	title, sections := p.summary(nil)
	summary := min(max(flow(title, linesOf(body).W, sections).Height+2, 4), body.H-min(ranks, tableTrim+2))
	if summary < 4 {
		summary = 0
	}
	var l jobLayout
	var rest canvas.Rect
	l.summary, rest = body.CutTop(summary)
	ranks = min(ranks, max(rest.H-minGraphs, tableTrim+2), max(rest.H/2, rest.H-goodGraphs, tableTrim+4))
	if rest.H-ranks < minGraphs {
		l.ranks = rest
		return l
	}
	l.ranks, l.graphs = rest.CutTop(ranks)
	count := 0
	for i := range p.job.Ranks {
		count += len(p.job.Ranks[i].Workers)
	}
	if room := l.graphs.H - goodGraphs; count > 0 && room >= minWorkers {
		l.graphs, l.workers = l.graphs.CutBottom(min(count+tableTrim, room, maxWorkers))
	}
	return l
}

// Draw implements [screen.Page].
func (p *Job) Draw(body canvas.Area, s *screen.State) {
	l := p.layout(body.Bounds())
	drawSheet(body.Sub(l.summary), s, p.summary, 0)
	p.drawRanks(body.Sub(l.ranks))
	p.drawGraphs(body.Sub(l.graphs))
	p.drawWorkers(body.Sub(l.workers))
}

// treeColumns show what some processes take from the host.
type treeColumns struct{ cpu, memory, reads, blocked draw.Cells }

func (c treeColumns) heading(line canvas.Area) {
	c.cpu.Heading(line, "CPU")
	c.memory.Heading(line, "RAM")
	c.reads.Heading(line, "READS")
	c.blocked.Heading(line, "BLOCKED")
}

func (c treeColumns) row(line canvas.Area, tree devices.ProcessTree) {
	c.cpu.Figure(line, screen.Number(tree.CPUPercent, "%"))
	c.memory.Figure(line, screen.Bytes(tree.MemoryBytes))
	c.reads.Figure(line, screen.Rate(tree.ReadBytesPerSecond))
	c.blocked.Figure(line, screen.Number(tree.BlockedPercent, "%"))
}

func (p *Job) drawRanks(a canvas.Area) {
	const start, pidWidth, minVerdict = 1, 7, 11
	members, place := p.job.Members, draw.RowsOf(a.Bounds())
	rows, b := a.Sub(place), draw.NewBox(a, draw.Border, false)
	b.Top.Tag(draw.Position(p.Top, rows.H, len(members)), draw.Muted)
	b.Top.Label(text.Count(len(p.job.Ranks), "rank"), draw.Bold(draw.Plain))
	b.Top.Label("workers included", draw.Muted)
	b.Bottom.Phrases(p.totals())
	draw.Scrollbar(a, a.Bounds(), place, p.Top, len(members))

	idWidth := len("DEVICE")
	for _, member := range members {
		idWidth = max(idWidth, min(len(member.Device.ID), 12))
	}
	room := draw.Budget{Spare: rows.W - start - pidWidth - idWidth - 2}
	loadWidth, trueWidth := room.Grant(4), room.Grant(5)
	room.Spare -= minVerdict
	memoryWidth, cpuWidth, workersWidth, ramWidth, readsWidth, blockedWidth := room.Grant(7), room.Grant(5), room.Grant(10), room.Grant(5), room.Grant(7), room.Grant(7)
	r := draw.Ruler{X: start}
	pid, device, load, trueLoad, memory := r.Next(pidWidth), r.Next(idWidth), r.Next(loadWidth), r.Next(trueWidth), r.Next(memoryWidth)
	tree := treeColumns{r.Next(cpuWidth), r.Next(ramWidth), r.Next(readsWidth), r.Next(blockedWidth)}
	workers := r.Next(workersWidth)
	verdict := r.Next(rows.W - r.X)

	heading := draw.HeadingOf(a, a.Bounds(), place)
	pid.Heading(heading, "PID")
	device.Of(heading).Text(0, 0, "DEVICE", draw.Muted)
	load.Heading(heading, "LOAD")
	trueLoad.Heading(heading, "TRUE")
	memory.Heading(heading, "GPU MEM")
	tree.heading(heading)
	workers.Heading(heading, "WORKERS")
	verdict.Of(heading).Text(0, 0, "VERDICT", draw.Muted)
	for y := range min(rows.H, len(members)-p.Top) {
		line, member := rows.Line(0, y, rows.W), members[p.Top+y]
		rank, sum := p.job.Rank(member.PID), screen.SumOf(members[p.Top+y:][:1])
		pid.Figure(line, strconv.Itoa(member.PID))
		device.Of(line).Text(0, 0, member.Device.ID, draw.Bold(draw.Plain))
		load.Figure(line, screen.Number(sum.Load, "%"))
		trueLoad.Figure(line, screen.TrueLoad(sum.TrueLoad, sum.Estimated))
		memory.Figure(line, screen.Bytes(sum.Memory))
		tree.row(line, rank.Tree)
		workers.Figure(line, workersInShort(rank))
		diagnosis := p.diagnoses[member.Device.Key]
		use := cmp.Or(screen.UseOf(diagnosis), screen.Use(diagnosis.Verdict))
		if canvas.Width(use.Text) > verdict.Width {
			use = cmp.Or(screen.TroubleOf(diagnosis), use)
		}
		verdict.Of(line).Text(0, 0, use.Text, draw.Toned(use.Tone))
		if p.Top+y == p.Index {
			draw.Highlight(line, line.W)
		}
	}
}

func workersInShort(rank *devices.Rank) string {
	switch count := rank.Tree.Processes - 1; {
	case count > 0:
		return fmt.Sprintf("%d/%d busy", rank.BusyWorkers, count)
	case rank.Tree.Partial || count < 0:
		return screen.Unknown
	}
	return "none"
}

// totals sets the job's whole tree against its limits.
func (p *Job) totals() []screen.Phrase {
	tree := p.job.Tree
	cpu, memory := "CPU "+screen.Number(tree.CPUPercent, "%"), "RAM "+screen.Bytes(tree.MemoryBytes)
	if cores, known := p.job.CPUQuota.Get(); known {
		cpu += " of " + screen.Number(devices.Known(100*cores), "%")
	}
	if p.job.MemoryLimitBytes > 0 {
		memory += " of " + units.Size(p.job.MemoryLimitBytes)
	}
	totals := []screen.Phrase{{Text: cpu}, {Text: memory}}
	if tree.Partial {
		totals = append(totals, screen.Phrase{Text: "partly hidden, so sums may be low", Tone: screen.Warning})
	}
	return append(totals, screen.Phrase{Text: strconv.Itoa(tree.Processes) + " in its tree", Tone: screen.Muted})
}

// drawGraphs draws as many as fit, of the readings that the job has.
func (p *Job) drawGraphs(a canvas.Area) {
	if p.past == nil || a.Bounds().Empty() {
		return
	}
	sum, tree := screen.SumOf(p.job.Members), p.job.Tree
	percent := func(r devices.Reading[float64]) string { return screen.Number(r, "%") }
	size := func(r devices.Reading[float64]) string { return screen.Bytes(screen.AsBytes(r)) }
	trueLoad := func(r devices.Reading[float64]) string { return screen.TrueLoad(r, sum.Estimated) }
	var graphs []draw.Chart
	add := func(title string, trend *screen.Trend, now devices.Reading[float64], m screen.Metric, top float64, words func(devices.Reading[float64]) string) {
		if peak, known := trend.Peak().Get(); known {
			plot := draw.PlotOfTrend(trend, m, cmp.Or(top, draw.RoundUp(peak)))
			graphs = append(graphs, draw.Chart{Plot: plot, Title: title, Now: words(now), Peak: words(trend.Peak()), Scale: words(devices.Known(plot.Top))})
		}
	}
	add("load", p.past.Load, sum.Load, screen.MetricLoad, 100, percent)
	add("GPU memory", p.past.GPUMemory, screen.AsFloat(sum.Memory), screen.MetricMemory, float64(sum.Capacity.Or(0)), size)
	add("CPU", p.past.CPU, tree.CPUPercent, screen.MetricPower, 100*math.Ceil(max(p.past.CPU.Peak().Or(0), 1)/100), percent)
	add("RAM", p.past.HostMemory, screen.AsFloat(tree.MemoryBytes), screen.MetricMemory, 0, size)
	add("true load", p.past.TrueLoad, sum.TrueLoad, screen.MetricLoad, 100, trueLoad)
	add("reads/s", p.past.Reads, tree.ReadBytesPerSecond, screen.MetricPower, 0, size)
	draw.Charts(a, graphs)
}

// drawWorkers lists the workers from the selected rank's on.
func (p *Job) drawWorkers(a canvas.Area) {
	if a.Bounds().Empty() {
		return
	}
	place := draw.RowsOf(a.Bounds())
	rows, b := a.Sub(place), draw.NewBox(a, draw.Border, false)
	r := draw.Ruler{X: 1}
	pid, of, tree := r.Next(7), r.Next(9), treeColumns{r.Next(5), r.Next(5), r.Next(7), r.Next(7)}
	name, heading := r.Next(rows.W-r.X), draw.HeadingOf(a, a.Bounds(), place)
	pid.Heading(heading, "PID")
	of.Of(heading).Text(0, 0, "DEVICE", draw.Muted)
	tree.heading(heading)
	name.Of(heading).Text(0, 0, "NAME", draw.Muted)
	first := max(slices.IndexFunc(p.job.Ranks, func(r devices.Rank) bool { return r.PID == p.rank().PID }), 0)
	count := 0
	for _, rank := range slices.Concat(p.job.Ranks[first:], p.job.Ranks[:first]) {
		for _, worker := range rank.Workers {
			if count++; count <= rows.H {
				line := rows.Line(0, count-1, rows.W)
				pid.Figure(line, strconv.Itoa(worker.PID))
				of.Of(line).Text(0, 0, screen.DevicesInShort(rank.Devices), draw.Plain)
				tree.row(line, worker.Tree)
				name.Of(line).Text(0, 0, worker.Name, draw.Plain)
			}
		}
	}
	b.Top.Tag(draw.Position(0, rows.H, count), draw.Muted)
	b.Top.Label("workers", draw.Bold(draw.Plain))
}
