package tui

import (
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

var metricWords = [screen.Metrics]struct{ name, unit string }{{"load", "%"}, {"memory", "%"}, {"temperature", "°C"}, {"power", "W"}}

// graphs draws the long graphs of the details page, for as many of the device's metrics as fit.
func (v *view) graphs() {
	const minWidth, minHeight = 36, 6
	area, d := v.all.Sub(v.layout.Graphs), v.Device()
	if area.H == 0 || d == nil {
		return
	}
	plots := []plot{v.plotOf(d, screen.MetricLoad), v.plotOf(d, screen.MetricMemory)}
	for _, m := range []screen.Metric{screen.MetricTemperature, screen.MetricPower} {
		if p := v.plotOf(d, m); p.series.Peak(m) > 0 {
			plots = append(plots, p)
		}
	}
	rows := 1
	if area.H >= 2*minHeight {
		rows = 2
	}
	perRow := min((len(plots)+rows-1)/rows, max(area.W/minWidth, 1))
	for row := range rows {
		inRow := plots[row*perRow : min((row+1)*perRow, len(plots))]
		for i, p := range inRow {
			v.longGraph(area.Sub(area.Bounds().Row(row, rows).Column(i, len(inRow))), d, p)
		}
	}
}

// longGraph zooms out as the history grows, so that all of it stays in view.
func (v *view) longGraph(a canvas.Area, d *devices.Status, p plot) {
	const axisWidth, tickPitch = 5, 15
	b, words := newBox(a, border, false), metricWords[p.metric]
	b.top.label(words.name, bold(plain))
	b.top.label(screen.Number(p.metric.Read(d), words.unit), plain)
	inside := b.inside()
	inside.Right(axisWidth-1, inside.H-1, "0", muted)
	inside.Right(axisWidth-1, 0, strconv.Itoa(int(p.top)), muted)
	_, rest := inside.Bounds().CutLeft(axisWidth)
	for p.stride < 16 && 2*rest.W*p.stride < len(p.series) {
		p.stride *= 2
	}
	v.graph(inside.Sub(rest), p)

	axis, now := b.bottom.line, b.W-3
	axis.Right(now, 0, " now ", muted)
	axis.Put(now, 0, '┴', border)
	for back := tickPitch; back < rest.W; back += tickPitch {
		axis.Put(now-back, 0, '┴', border)
		axis.Line(1, 0, now).Right(now-back-1, 0, " -"+units.Typed(v.span(p, back))+" ", muted)
	}
}

// sheet draws a page of facts.
func (v *view) sheet() {
	if v.layout.Sheet.Empty() {
		return
	}
	lines := v.all.Sub(v.layout.SheetLines)
	sheet := v.Sheet(lines.W)
	b := newBox(v.all.Sub(v.layout.Sheet), border, false)
	b.top.tag(position(v.Scroll, lines.H, sheet.Height), muted)
	b.top.label(sheet.Title, bold(accent))
	v.scrollbar(v.layout.Sheet, v.layout.SheetLines, v.Scroll, sheet.Height)
	for _, span := range sheet.Spans {
		if span.Y < v.Scroll {
			continue
		}
		line, style := lines.Line(span.X, span.Y-v.Scroll, span.Width), toned(span.Tone)
		style.Bold = span.Heading
		if end := line.Text(0, 0, span.Text, style); span.Heading {
			line.Line(end+1, 0, line.W).Fill('─', track)
		}
	}
}
