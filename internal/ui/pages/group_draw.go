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
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

type groupLayout struct{ summary, ranks, graphs, workers canvas.Rect }

// layout gives room in the order of worth: a rank or two, the verdict, the graphs, more ranks, the workers.
func (p *groupPage) layout(body canvas.Rect) groupLayout {
	const tableTrim, minGraphs, goodGraphs, minWorkers, maxWorkers = 3, 6, 16, 5, 11
	ranks := len(p.group.Members) + tableTrim
	_, lines := p.summary().flow(linesOf(body).W)
	summary := min(max(lines+2, 4), body.H-min(ranks, tableTrim+2))
	if summary < 4 {
		summary = 0
	}
	var l groupLayout
	var rest canvas.Rect
	l.summary, rest = body.CutTop(summary)
	ranks = min(ranks, max(rest.H-minGraphs, tableTrim+2), max(rest.H/2, rest.H-goodGraphs, tableTrim+4))
	if rest.H-ranks < minGraphs {
		l.ranks = rest
		return l
	}
	l.ranks, l.graphs = rest.CutTop(ranks)
	count := 0
	for i := range p.group.Ranks {
		count += len(p.group.Ranks[i].Workers)
	}
	if room := l.graphs.H - goodGraphs; count > 0 && room >= minWorkers {
		l.graphs, l.workers = l.graphs.CutBottom(min(count+tableTrim, room, maxWorkers))
	}
	return l
}

func (p *groupPage) Draw(body canvas.Area, _ *screen.State) {
	l := p.layout(body.Bounds())
	p.summary().draw(body.Sub(l.summary), 0)
	p.drawRanks(body.Sub(l.ranks))
	p.drawGraphs(body.Sub(l.graphs))
	p.drawWorkers(body.Sub(l.workers))
}

// member is a row of the table of ranks, or of workers.
type member struct {
	pid           int
	devices, name string
	tone          screen.Tone
	tree          devices.ProcessTree
	// Only a rank has the rest.
	rank      *devices.Rank
	sum       screen.Sum
	diagnosis usage.Diagnosis
}

func memberTable() screen.Table[*member] {
	return screen.Table[*member]{
		screen.Figure("PID", 7, 0, func(m *member) string { return strconv.Itoa(m.pid) }),
		{Title: "DEVICE", Max: 12, Cell: func(m *member) screen.Phrase { return screen.Phrase{Text: m.devices, Tone: m.tone} }},
		screen.Figure("LOAD", 4, 1, func(m *member) string { return screen.Number(m.sum.Load, "%") }),
		screen.Figure("TRUE", 5, 2, func(m *member) string { return screen.TrueLoad(m.sum.TrueLoad, m.sum.Estimated) }),
		screen.Figure("GPU MEM", 7, 3, func(m *member) string { return screen.Bytes(m.sum.Memory) }),
		screen.Figure("CPU", 5, 4, func(m *member) string { return screen.Number(m.tree.CPUPercent, "%") }),
		screen.Figure("RAM", 5, 6, func(m *member) string { return screen.Bytes(m.tree.MemoryBytes) }),
		screen.Figure("READS", 7, 7, func(m *member) string { return screen.Rate(m.tree.ReadBytesPerSecond) }),
		screen.Figure("BLOCKED", 7, 8, func(m *member) string { return screen.Number(m.tree.BlockedPercent, "%") }),
		screen.Figure("WORKERS", 10, 5, func(m *member) string { return workersInShort(m.rank) }),
		{Title: "VERDICT", Size: column.Size{Width: column.Rest, Min: 10}, Phrases: func(m *member, width int) []screen.Phrase {
			use := cmp.Or(screen.UseOf(m.diagnosis), screen.Use(m.diagnosis.Verdict))
			if canvas.Width(use.Text) > width {
				use = cmp.Or(screen.TroubleOf(m.diagnosis), use)
			}
			return []screen.Phrase{use}
		}},
		{Title: "NAME", Size: column.Size{Width: column.Rest, Min: 10}, Cell: screen.InTone(screen.Plain, func(m *member) string { return m.name })},
	}
}

func (p *groupPage) drawRanks(a canvas.Area) {
	members, b := p.group.Members, draw.NewBox(a)
	list := make([]*member, len(members))
	for i, m := range members {
		rank := p.group.Rank(m.PID)
		list[i] = &member{pid: m.PID, devices: m.Device.ID, tone: screen.Bold, tree: rank.Tree, rank: rank, sum: screen.SumOf(members[i : i+1]), diagnosis: p.diagnoses[m.Device.Key]}
	}
	layout := memberTable().Without("name").Layout(list, 1, b.Rows().W)
	for i, line := range draw.Table(&b, layout, screen.Order{}, p.ranks.Top, len(list)) {
		if draw.Row(line, layout, list[i]); i == p.ranks.Index {
			draw.Highlight(line, line.W)
		}
	}
	b.Top.Label(text.Count(len(p.group.Ranks), "rank"), draw.Bold(draw.Plain))
	b.Top.Label("workers included", draw.Muted)
	b.Bottom.Phrases(p.totals())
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
func (p *groupPage) totals() []screen.Phrase {
	tree := p.group.Tree
	cpu, memory := "CPU "+screen.Number(tree.CPUPercent, "%"), "RAM "+screen.Bytes(tree.MemoryBytes)
	if cores, known := p.group.CPUQuota.Get(); known {
		cpu += " of " + screen.Number(devices.Known(100*cores), "%")
	}
	if p.group.MemoryLimitBytes > 0 {
		memory += " of " + units.Size(p.group.MemoryLimitBytes)
	}
	totals := []screen.Phrase{{Text: cpu}, {Text: memory}}
	if tree.Partial {
		totals = append(totals, screen.Phrase{Text: "partly hidden, so sums may be low", Tone: screen.Warning})
	}
	return append(totals, screen.Phrase{Text: strconv.Itoa(tree.Processes) + " in its tree", Tone: screen.Muted})
}

// drawGraphs draws as many as fit, of the readings that the job has.
func (p *groupPage) drawGraphs(a canvas.Area) {
	if p.past == nil || a.Bounds().Empty() {
		return
	}
	sum, tree := screen.SumOf(p.group.Members), p.group.Tree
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
func (p *groupPage) drawWorkers(a canvas.Area) {
	if a.Bounds().Empty() {
		return
	}
	b := draw.NewBox(a)
	first := max(slices.IndexFunc(p.group.Ranks, func(r devices.Rank) bool { return r.PID == p.ranks.Selected().PID }), 0)
	var list []*member
	for _, rank := range slices.Concat(p.group.Ranks[first:], p.group.Ranks[:first]) {
		on := naming.FormatList(rank.Devices)
		for _, worker := range rank.Workers {
			list = append(list, &member{pid: worker.PID, devices: on, name: worker.Name, tree: worker.Tree})
		}
	}
	layout := memberTable().Pick("pid", "device", "cpu", "ram", "reads", "blocked", "name").Layout(list, 1, b.Rows().W)
	for i, line := range draw.Table(&b, layout, screen.Order{}, 0, len(list)) {
		draw.Row(line, layout, list[i])
	}
	b.Top.Label("workers", draw.Bold(draw.Plain))
}
