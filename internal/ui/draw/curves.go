package draw

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Curve is one job's values of a metric.
type Curve struct {
	// Label, if set, stands at the right, level with the last value.
	Label  string
	Points []joblog.Point
	Style  canvas.Style
}

// CurveStyles are as many colours as can be told apart. Red is kept for trouble.
var CurveStyles = [...]canvas.Style{
	Accent, Toned(screen.Warning), Toned(screen.Good), Toned(screen.Locked),
	Shade(screen.MetricTemperature, Shades-1, Shades), Plain, Shade(screen.MetricMemory, Shades-1, Shades), Shade(screen.MetricLoad, Shades/2-1, Shades),
}

// Curves draws lines over labelled axes. Where two cross, the later one shows.
func Curves(a canvas.Area, curves []Curve, logScale bool) {
	const minWidth, minHeight = 16, 4
	curves = slices.DeleteFunc(slices.Clone(curves), func(c Curve) bool { return len(c.Points) == 0 })
	if a.W < minWidth || a.H < minHeight || len(curves) == 0 {
		return
	}
	x, y := xAxisOf(curves), yAxisOf(curves, logScale)
	field := canvas.Rect{H: a.H - 2}
	ticks := y.ticks(max(field.H/2, 3))
	for _, t := range ticks {
		field.X = max(field.X, len(t.label)+2)
	}
	labelWidth := len(x.name)
	for _, c := range curves {
		labelWidth = max(labelWidth, canvas.Width(c.Label))
	}
	labelWidth = min(labelWidth+3, a.W/3)
	if field.W = a.W - field.X - labelWidth; field.Empty() {
		return
	}
	drawAxes(a, field, x, y, ticks)
	a.Text(a.W-labelWidth+3, a.H-1, x.name, Muted)
	d := dots{Area: a.Sub(field), cells: make([]rune, field.W*field.H)}
	for i, c := range curves {
		clear(d.cells) // a cell has one colour, so it shows one curve
		d.trace(c, markOf(i), x, y)
	}
	_, margin := canvas.Rect{W: a.W, H: a.H - 1}.CutLeft(a.W - labelWidth)
	drawLabels(a.Sub(margin), curves, func(value joblog.Value) int { return y.dot(value, field.H) / 4 })
}

// CurvesText returns the plot of one series as plain lines.
func CurvesText(series joblog.Series, width, height int, ascii bool) string {
	palette := canvas.Palette{Fg: make([]string, math.MaxUint8), Bg: make([]string, math.MaxUint8)}
	if ascii {
		palette.Substitutes = ASCII()
	}
	var c canvas.Canvas
	Curves(c.Reset(width, height, &palette), []Curve{{Points: series.Points}}, false)
	var plain strings.Builder
	for line := range strings.Lines(c.String()) {
		plain.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return plain.String()
}

func drawAxes(a canvas.Area, field canvas.Rect, x xAxis, y yAxis, ticks []tick) {
	left := field.X - 1
	a.Sub(canvas.Rect{X: left, W: 1, H: field.H}).Fill('│', Border)
	a.Line(left, field.H, field.W+1).Fill('─', Border)
	a.Put(left, field.H, '└', Border)
	taken := -1
	for _, t := range ticks {
		if row := y.dot(joblog.Value(t.value), field.H) / 4; row != taken {
			a.Right(left-1, row, t.label, Muted)
			a.Put(left, row, '┤', Border)
			taken = row
		}
	}
	labels, free := a.Line(0, field.H+1, a.W), 0
	for _, t := range x.ticks(max(field.W/10, 2)) {
		column := field.X + x.dot(t.value, field.W)/2
		if start := max(min(column-len(t.label)/2, a.W-len(t.label)), 0); start >= free {
			a.Put(column, field.H, '┬', Border)
			free = labels.Text(start, 0, t.label, Muted) + 1
		}
	}
}

// drawLabels puts each label as near to the height of its curve's end as the others allow.
func drawLabels(a canvas.Area, curves []Curve, rowOf func(joblog.Value) int) {
	last := func(i int) joblog.Value { return curves[i].Points[len(curves[i].Points)-1].Value }
	var order []int
	for i, c := range curves {
		if c.Label != "" {
			order = append(order, i)
		}
	}
	order = order[max(len(order)-a.H, 0):]
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(rowOf(last(i))-rowOf(last(j)), cmp.Compare(last(j), last(i))) })
	row := -1
	for place, i := range order {
		row = min(max(rowOf(last(i)), row+1), a.H-len(order)+place)
		mark := '●'
		if a.Palette().Substitutes != nil {
			mark = markOf(i)
		}
		a.Put(1, row, mark, curves[i].Style)
		a.Text(3, row, curves[i].Label, curves[i].Style)
	}
}

// markOf returns what a curve is drawn with in ASCII.
func markOf(curve int) rune {
	const marks = "*o+#@%&="
	return rune(marks[curve%len(marks)])
}

// dots is an area of braille cells, each two dots wide and four high.
type dots struct {
	canvas.Area
	cells []rune
}

// trace joins a curve's points. A cross marks where its values stop being numbers.
func (d dots) trace(c Curve, mark rune, x xAxis, y yAxis) {
	var fromX, fromY int
	joined := false
	for i, p := range c.Points {
		toX, toY := x.dot(x.of(p, i), d.W), y.dot(p.Value, d.H)
		if !y.shows(p.Value) {
			if !p.Value.Finite() && (joined || i == 0) {
				d.Put(toX/2, fromY/4, '✗', Toned(screen.Danger))
			}
			joined = false
			continue
		}
		if !joined {
			fromX, fromY = toX, toY
		}
		steps := max(toX-fromX, fromX-toX, toY-fromY, fromY-toY, 1)
		between := func(from, to, step int) int { return from + int(math.Round(float64((to-from)*step)/float64(steps))) }
		for step := range steps + 1 {
			d.set(between(fromX, toX, step), between(fromY, toY, step), mark, c.Style)
		}
		fromX, fromY = toX, toY
		joined = true
	}
}

var brailleBits = [2][4]rune{{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}

func (d dots) set(x, y int, mark rune, style canvas.Style) {
	cell := &d.cells[y/4*d.W+x/2]
	if *cell |= 0x2800 | brailleBits[x%2][y%4]; d.Palette().Substitutes == nil {
		mark = *cell
	}
	d.Put(x/2, y/4, mark, style)
}
