package pages

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

func (p *slurmPage) Draw(body canvas.Area, s *screen.State) {
	v := newView(body, s)
	l := p.layout(s)
	if err := s.Cluster.Err; err != nil {
		words := "! " + err.Error()
		if !s.Cluster.Time.IsZero() {
			words += "; this list is " + units.Span(s.Now.Sub(s.Cluster.Time)) + " old"
		}
		body.Sub(l.problem).Text(1, 0, words, draw.Toned(screen.Warning))
	}
	b, lines := draw.NewBox(body.Sub(l.jobs)), p.lines.Rows
	b.Top.Label("your Slurm jobs", draw.Bold(draw.Plain))
	if slices.ContainsFunc(s.Cluster.Jobs, func(j cluster.Job) bool { return j.Running() && j.Err == nil && len(j.Watched) < len(j.Nodes) }) {
		b.Bottom.Label(fmt.Sprintf("only %d nodes are watched; --slurm-job picks a job", cluster.MaxNodes), draw.Muted)
	}
	switch {
	case len(lines) > 0:
	case !s.Cluster.Time.IsZero():
		draw.Placeholder(b.Rows(), "none in the queue; a new one will show here")
		return
	case s.Cluster.Err == nil:
		draw.Placeholder(b.Rows(), "asking Slurm…")
		return
	}
	list, messages := make([]screen.SlurmRow, len(lines)), make([][]screen.Phrase, len(lines))
	for i, line := range lines {
		list[i], messages[i] = v.slurmRow(line)
	}
	layout := screen.SlurmTable(screen.InMonitor).Layout(list, 2, b.Rows().W)
	for i, line := range draw.Table(&b, layout, screen.Order{}, p.lines.Top, len(list)) {
		switch {
		case messages[i] == nil:
			draw.Row(line, layout, list[i])
		case list[i].GPUs == 0:
			draw.RowWithMessage(line, layout, list[i], []string{"gpus", "load"}, messages[i]...)
		default:
			draw.RowWithMessage(line, layout, list[i], []string{"bar", "load"}, messages[i]...)
		}
		if i == p.lines.Index {
			draw.Highlight(line, layout[0].End())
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

// slurmRow returns a line's row and, if it has no readings, the reason.
func (v *view) slurmRow(l slurmLine) (screen.SlurmRow, []screen.Phrase) {
	row := screen.SlurmRow{Job: l.job, Further: !l.first, Age: v.Now.Sub(v.Cluster.Time)}
	if l.node == nil {
		row.Nodes, row.GPUs = l.job.NodeList, l.job.GPUs
		return row, []screen.Phrase{l.status()}
	}
	row.Nodes = l.node.Step.Node
	h := v.Hosts[v.Cluster.Places[l.node]]
	own := devices.Snapshot{Devices: cluster.Own(&h.Snapshot)}
	switch trouble := v.Trouble(h); {
	case trouble.Text != "":
		return row, []screen.Phrase{trouble}
	case h.Starting():
		return row, []screen.Phrase{{Text: "drivers starting…", Tone: screen.Muted}}
	case len(own.Devices) == 0:
		return row, append([]screen.Phrase{{Text: "no GPU", Tone: screen.Muted}}, h.Faults()...)
	}
	for i := range own.Devices {
		own.Devices[i].Parent = "" // or a MIG instance would be left to its GPU, which is not among them
	}
	row.GPUs, row.Load = len(own.Devices), screen.Overall(&own)
	row.Verdict = append(verdictsOn(h, own.Devices), h.Faults()...)
	return row, nil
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
