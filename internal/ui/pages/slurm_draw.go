package pages

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/stream/cluster"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// littleTime is when the time that a job has left turns to a warning.
const littleTime = 10 * time.Minute

type slurmColumns struct{ job, name, left, node, gpus, loadBar, load, memoryBar, memory, verdict draw.Cells }

func (p *Slurm) columns(width int) slurmColumns {
	const start, maxJob, minName, maxName, maxNode, goodVerdict = 2, 16, 10, 28, 16, 16
	job, name, node := len("JOB"), len("NAME"), len("NODE")
	for _, l := range p.lines {
		job, name, node = max(job, min(len(l.job.Label), maxJob)), max(name, min(canvas.Width(l.job.Name), maxName)), max(node, min(len(l.where()), maxNode))
	}
	b := draw.Budget{Spare: width - start - job - 1 - goodVerdict}
	node, load, left := b.Grant(node), b.Grant(4), b.Grant(6)
	shown, gpus, memory := b.Grant(min(name, minName)), b.Grant(4), b.Grant(10)
	if more := min(name-shown, b.Spare/2); shown > 0 && more > 0 {
		shown, b.Spare = shown+more, b.Spare-more
	}
	bars := min(b.Spare/4, 20)
	if bars < 5 {
		bars = 0
	}
	r := draw.Ruler{X: start}
	c := slurmColumns{
		job: r.Next(job), name: r.Next(shown), left: r.Next(left), node: r.Next(node), gpus: r.Next(gpus),
		loadBar: r.Next(bars), load: r.Next(load), memoryBar: r.Next(bars), memory: r.Next(memory),
	}
	c.verdict = r.Next(width - r.X)
	return c
}

// Draw implements [screen.Page].
func (p *Slurm) Draw(body canvas.Area, s *screen.State) {
	v := newView(body, s)
	l := p.layout(s)
	frame := l.jobs
	if err := s.Cluster.Err; err != nil {
		words := "! " + err.Error()
		if !s.Cluster.Time.IsZero() {
			words += "; this list is " + units.Span(s.Now.Sub(s.Cluster.Time)) + " old"
		}
		body.Sub(l.problem).Text(1, 0, words, draw.Toned(screen.Warning))
	}
	rows := body.Sub(draw.RowsOf(frame))
	b := draw.NewBox(body.Sub(frame), draw.Border, false)
	b.Top.Tag(draw.Position(p.Top, rows.H, len(p.lines)), draw.Muted)
	b.Top.Label("your Slurm jobs", draw.Bold(draw.Plain))
	if slices.ContainsFunc(s.Cluster.Jobs, func(j cluster.Job) bool { return j.Running() && j.Err == nil && len(j.Watched) < len(j.Nodes) }) {
		b.Bottom.Label(fmt.Sprintf("only %d nodes are watched; --slurm-job picks a job", cluster.MaxNodes), draw.Muted)
	}
	switch {
	case len(p.lines) > 0:
	case !s.Cluster.Time.IsZero():
		draw.Centre(rows, screen.Phrase{Text: "none in the queue; a new one will show here", Tone: screen.Muted})
		return
	case s.Cluster.Err == nil:
		draw.Centre(rows, screen.Phrase{Text: "asking Slurm…", Tone: screen.Muted})
		return
	}
	draw.Scrollbar(body, frame, draw.RowsOf(frame), p.Top, len(p.lines))
	c := p.columns(rows.W)
	c.heading(draw.HeadingOf(body, frame, draw.RowsOf(frame)))
	for y := range min(rows.H, len(p.lines)-p.Top) {
		line := rows.Line(0, y, rows.W)
		v.slurmRow(line, c, p.lines[p.Top+y])
		if p.Top+y == p.Index {
			draw.Highlight(line, c.job.X+c.job.Width)
		}
	}
	v.table(l.preview, noCursor)
	var charts []draw.Chart
	for _, d := range cluster.Own(v.snapshot) {
		plot := draw.PlotOf(v.host.History, &d, screen.MetricLoad)
		charts = append(charts, draw.Chart{Plot: plot, Title: d.ID + " load", Now: screen.Number(d.UtilizationPercent, "%"), Scale: "100"})
	}
	if len(charts) > 0 && !l.charts.Empty() {
		draw.Charts(body.Sub(l.charts), charts)
	}
}

func (c slurmColumns) heading(line canvas.Area) {
	c.job.Of(line).Text(0, 0, "JOB", draw.Muted)
	c.name.Of(line).Text(0, 0, "NAME", draw.Muted)
	c.left.Heading(line, "LEFT")
	c.node.Of(line).Text(0, 0, "NODE", draw.Muted)
	c.gpus.Heading(line, "GPUS")
	c.load.Heading(line, "LOAD")
	c.memory.Heading(line, "MEMORY")
	c.verdict.Of(line).Text(0, 0, "VERDICT", draw.Muted)
}

func (l slurmLine) where() string {
	if l.node != nil {
		return l.node.Step.Node
	}
	return l.job.NodeList
}

// status says why a job has no watched node.
func (l slurmLine) status() screen.Phrase {
	switch {
	case l.job.Err != nil:
		return screen.Phrase{Text: l.job.Err.Error(), Tone: screen.Danger}
	case l.job.Running():
		return screen.Phrase{Text: "running, not watched", Tone: screen.Muted}
	case l.job.State == "PENDING":
		return screen.Phrase{Text: l.job.Status(), Tone: screen.Accent}
	}
	return screen.Phrase{Text: l.job.Status(), Tone: screen.Muted}
}

func (v *view) slurmRow(line canvas.Area, c slurmColumns, l slurmLine) {
	if l.first {
		c.job.Of(line).Text(0, 0, l.job.Label, draw.Bold(draw.Plain))
		c.name.Of(line).Text(0, 0, l.job.Name, draw.Plain)
		left, style := l.job.Left, draw.Muted
		if l.job.Running() {
			if left, style = max(left-v.Now.Sub(v.Cluster.Time), 0), draw.Plain; left < littleTime {
				style = draw.Toned(screen.Warning)
			}
		}
		if l.job.Limited {
			c.left.Of(line).Right(c.left.Width, 0, units.Span(left), style)
		}
	}
	c.node.Of(line).Text(0, 0, l.where(), draw.Plain)
	rest := min(c.loadBar.X+1, c.verdict.X)
	if l.node == nil {
		if l.job.GPUs > 0 {
			c.gpus.Of(line).Right(c.gpus.Width, 0, strconv.Itoa(l.job.GPUs), draw.Muted)
		}
		draw.InARow(line, rest, l.status())
		return
	}
	h := v.Hosts[v.Cluster.Places[l.node]]
	own := devices.Snapshot{Devices: cluster.Own(&h.Snapshot)}
	switch trouble := v.Trouble(h); {
	case trouble.Text != "":
		draw.InARow(line, c.gpus.X, trouble)
		return
	case h.Starting():
		draw.InARow(line, rest, screen.Phrase{Text: "drivers starting…", Tone: screen.Muted})
		return
	case len(own.Devices) == 0:
		draw.InARow(line, rest, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)...)
		return
	}
	for i := range own.Devices {
		own.Devices[i].Parent = "" // or a MIG instance would be left to its GPU, which is not among them
	}
	load, used, capacity := screen.Overall(&own)
	c.gpus.Figure(line, strconv.Itoa(len(own.Devices)))
	draw.Bar(c.loadBar.Of(line), load, screen.MetricLoad)
	c.load.Figure(line, screen.Number(load, "%"))
	draw.Bar(c.memoryBar.Of(line), screen.Percent(used, capacity), screen.MetricMemory)
	c.memory.Figure(line, screen.Memory(used, capacity))
	draw.InARow(c.verdict.Of(line), 0, append(verdictsOn(h, own.Devices), h.Faults()...)...)
}

// verdictsOn gives each verdict once, with a count if they differ, and the well used GPUs last.
func verdictsOn(h *screen.Host, gpus []devices.Status) (phrases []screen.Phrase) {
	counts := map[screen.Phrase]int{}
	for i := range gpus {
		d := &gpus[i]
		diagnosis := h.History.Diagnosis(d)
		phrase := screen.UseOf(diagnosis)
		if trouble := screen.TroubleOf(diagnosis); trouble.Text != "" && len(gpus) > 1 {
			phrase = trouble
		}
		if d.State == devices.StateUnwell {
			phrase = screen.Phrase{Text: string(d.Health), Tone: screen.Danger}
		} else if phrase.Text == "" { // a GPU that a job has and does not use is worth a warning
			phrase = screen.Phrase{Text: screen.Use(diagnosis.Verdict).Text, Tone: screen.Warning}
		}
		if counts[phrase]++; counts[phrase] == 1 && phrase.Text != "" {
			phrases = append(phrases, phrase)
		}
	}
	if i := slices.IndexFunc(phrases, func(p screen.Phrase) bool { return p.Tone == screen.Good }); i >= 0 {
		phrases = slices.Concat(phrases[:i], phrases[i+1:], phrases[i:i+1])
	}
	for i, phrase := range phrases {
		if counts[phrase] < len(gpus) {
			phrases[i].Text = strconv.Itoa(counts[phrase]) + " " + phrase.Text
		}
		if i < len(phrases)-1 {
			phrases[i].Text += ","
		}
	}
	return phrases
}
