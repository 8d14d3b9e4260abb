package pages

import (
	"slices"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// pane draws one device: its meters at the left, its history at the right, and its verdict in the borders.
func (v *devicesView) pane(a canvas.Area, index int) {
	d := &v.snapshot.Devices[index]
	selected := index == v.host.Index
	frame, name := draw.Border, draw.Bold(draw.Plain)
	if selected {
		name = draw.Bold(draw.Accent)
		if !v.list.HasCursor {
			frame = draw.Accent
		}
	}
	b := draw.NewStyledBox(a, frame, false)
	if verdict := screen.VerdictOn(d, v.snapshot); d.State != devices.StateHost {
		b.Top.Tag(string(verdict.Symbol)+" "+verdict.Word, draw.Bold(draw.Toned(verdict.Tone)))
	}
	if selected {
		b.Top.Label(">", name)
	}
	b.Top.Label(d.ID, name)
	if d.Default {
		b.Top.Label("* default", draw.Bold(draw.Toned(screen.Good)))
	}
	use := screen.UseOf(v.host.History.Diagnosis(d))
	b.Top.Tag(use.Text, draw.Toned(use.Tone))
	b.Top.Label(screen.ShortName(d.Name), draw.Muted)
	const captionWidth = len(" load, last 120s ") + 5
	jobs := screen.HowFar(v.host.JobsOn(d), v.snapshot.Time, b.Bottom.Room()-captionWidth)
	for _, phrase := range jobs {
		b.Bottom.Label(phrase.Text, draw.Toned(phrase.Tone))
	}
	b.Bottom.Phrases(v.explain(d))
	if screen.IsCPU(d) {
		b.Bottom.Phrases(v.hostNotes())
	}
	b.Bottom.Skip(1)

	inside := b.Inside()
	left, rest := inside.Bounds().CutLeft(min(max(inside.W*46/100, 26), 44))
	_, rest = rest.CutLeft(2)
	used := meters(inside.Sub(left), screen.Meters(d))
	_, below := left.CutTop(used)
	switch {
	case !screen.IsCPU(d):
	case !v.layout.HostIO.Empty() && len(d.CorePercent) > 2*(below.H-2) && rest.W >= 80:
		var grid canvas.Rect // with no accelerator to show, many cores get most of the pane
		grid, rest = rest.CutLeft(rest.W * 7 / 10)
		_, rest = rest.CutLeft(2)
		v.cores(inside.Sub(grid), d)
	case below.H >= 4:
		_, below = below.CutTop(2)
		v.cores(inside.Sub(below), d)
		below = canvas.Rect{X: below.X, Y: used, W: below.W, H: 1}
	case rest.W >= 40:
		var grid canvas.Rect
		grid, rest = rest.CutLeft(coresWidth(len(d.CorePercent), rest.W/2, rest.H))
		_, rest = rest.CutLeft(2)
		v.cores(inside.Sub(grid), d)
	}
	notes(inside.Sub(below), screen.Notes(d))
	if caption := v.history(inside.Sub(rest), d); selected || screen.IsCPU(d) || !graphsLoad(d) {
		b.Bottom.Tag(caption, draw.Muted)
	}
}

// explain leaves out the user's locks if jobs stand for them.
func (v *view) explain(d *devices.Status) []screen.Phrase {
	if len(v.host.JobsOn(d)) > 0 {
		others := *d
		others.Locks = slices.DeleteFunc(slices.Clone(d.Locks), func(c devices.Claim) bool { return c.User == v.snapshot.User && c.Kind == devices.ClaimHold })
		others.Reason, d = "", &others
	}
	return slices.DeleteFunc(screen.Explain(d, v.snapshot), func(p screen.Phrase) bool { return p.Text == "" })
}

func graphsLoad(d *devices.Status) bool { return !d.NoLoadReading && d.State != devices.StateSplit }

// history draws a device's load, over its memory if there is room, and returns a caption.
func (v *devicesView) history(a canvas.Area, d *devices.Status) string {
	const minForTwo = 9
	load, memory := draw.PlotOf(v.host.History, d, screen.MetricLoad), draw.PlotOf(v.host.History, d, screen.MetricMemory)
	span := units.Span(load.Span(a.W))
	if seconds := int(load.Span(a.W).Seconds()); seconds < 300 {
		span = strconv.Itoa(seconds) + "s"
	}
	switch {
	case !graphsLoad(d):
		draw.Graph(a, memory)
		return "memory, last " + span
	case a.H < minForTwo:
		draw.Graph(a, load)
		return "load, last " + span
	}
	upper, lower := a.Bounds().CutBottom(a.H / 3)
	draw.Graph(a.Sub(upper), load)
	draw.Graph(a.Sub(lower), memory)
	return "load and memory, last " + span
}

// meters draws one a line and returns the lines used. Those that do not fit share the last.
func meters(a canvas.Area, list []screen.Meter) int {
	const labelWidth = 6
	valueWidth := len(" 700/700W")
	for _, m := range list {
		valueWidth = max(valueWidth, canvas.Width(m.Value)+1)
	}
	for y, m := range list {
		line := a.Line(0, y, a.W)
		if y == a.H-1 && len(list) > a.H {
			x := 0
			for _, m := range list[y:] {
				if line.W-x >= max(len(m.Label)+1, labelWidth)+canvas.Width(m.Value) {
					x = draw.InARow(line, x, screen.Phrase{Text: m.Label, Tone: screen.Muted}, screen.Phrase{Text: m.Value}) + 1
				}
			}
			return a.H
		}
		line.Text(0, 0, m.Label, draw.Muted)
		end, taken := line.W, valueWidth
		if m.True != "" {
			const trueWidth = len(" true ~100%")
			line.Right(line.Right(line.W, 0, m.True, draw.Plain), 0, "true ", draw.Muted)
			end, taken = line.W-trueWidth, len(" 100%")+trueWidth
		}
		draw.Bar(line.Line(labelWidth, 0, line.W-labelWidth-taken), m.Percent, m.Metric)
		draw.Figure(line, end, m.Value)
	}
	return len(list)
}

// notes flows short facts over the lines of an area, and leaves out those that do not fit.
func notes(a canvas.Area, list []screen.Phrase) {
	x, y := 0, 0
	for _, note := range list {
		if x+canvas.Width(note.Text) > a.W {
			if x > 0 && y+1 >= a.H {
				continue
			} else if x > 0 {
				x, y = 0, y+1
			}
		}
		x = a.Text(x, y, note.Text, draw.Toned(note.Tone)) + 2
	}
}

// focus draws the selected device's history and state, below the table.
func (v *devicesView) focus() {
	if v.layout.Focus.Empty() {
		return
	}
	d := v.Device()
	b := draw.NewStyledBox(v.all.Sub(v.layout.Focus), draw.Border, true)
	inside := b.Inside()
	graph, side := inside.Bounds().CutLeft(inside.W - min(inside.W*45/100, 60))
	_, side = side.CutLeft(2)
	b.Top.Tag(v.history(inside.Sub(graph), d), draw.Muted)
	b.Top.Label(d.ID, draw.Bold(draw.Accent))
	b.Top.Label(screen.ShortName(d.Name), draw.Muted)
	if screen.IsCPU(d) {
		first, grid := side.CutTop(1)
		notes(inside.Sub(first), append(hostTroubles(v.snapshot.HostLoad), screen.Notes(d)...))
		v.cores(inside.Sub(grid), d)
		return
	}
	var use []screen.Phrase
	if verdict := screen.UseOf(v.host.History.Diagnosis(d)); verdict.Text != "" {
		use = append(use, verdict)
	}
	if percent, estimated := d.TrueLoad(); screen.Works(d) && percent != (devices.Reading[float64]{}) {
		use = append(use, screen.Phrase{Text: "true load " + screen.TrueLoad(percent, estimated)})
	}
	if jobs := v.host.JobsOn(d); len(jobs) > 0 && side.H > 1 {
		var first canvas.Rect
		first, side = side.CutTop(1)
		draw.InARow(inside.Sub(first), 0, screen.HowFar(jobs, v.snapshot.Time, first.W)...)
	}
	notes(inside.Sub(side), slices.Concat(use, v.explain(d), screen.Notes(d)))
}
