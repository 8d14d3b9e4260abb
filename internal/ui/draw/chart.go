package draw

import (
	"math"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
)

// Chart is a plot in a box of its own, with a time axis.
type Chart struct {
	Plot
	// Now is the present reading and Scale the one at the top. Peak may be empty.
	Title, Now, Peak, Scale string
}

// Charts draws the first of the charts in a grid, as many as fit.
func Charts(a canvas.Area, charts []Chart) {
	const minWidth, minHeight = 36, 6
	rows := 1
	if a.H >= 2*minHeight && len(charts) > 1 {
		rows = 2
	}
	perRow := min((len(charts)+rows-1)/rows, max(a.W/minWidth, 1))
	for row := range rows {
		inRow := charts[row*perRow : min((row+1)*perRow, len(charts))]
		for i, c := range inRow {
			c.draw(a.Sub(a.Bounds().Row(row, rows).Column(i, len(inRow))))
		}
	}
}

// draw zooms out as the history grows, so that all of it stays in view.
func (c Chart) draw(a canvas.Area) {
	const tickPitch = 15
	b := NewBox(a)
	p := c.Plot
	axisWidth := max(canvas.Width(c.Scale), 4) + 1
	b.Top.Label(c.Title, Bold(Plain))
	b.Top.Label(c.Now, Plain)
	if c.Peak != "" {
		b.Top.Tag("peak "+c.Peak, Muted)
	}
	inside := b.Inside()
	inside.Right(axisWidth-1, inside.H-1, "0", Muted)
	inside.Right(axisWidth-1, 0, c.Scale, Muted)
	_, rest := inside.Bounds().CutLeft(axisWidth)
	for p.stride < 16 && 2*rest.W*p.stride < p.past.Len() {
		p.stride *= 2
	}
	Graph(inside.Sub(rest), p)

	axis, now := b.Bottom.line, b.W-3
	axis.Right(now, 0, " now ", Muted)
	axis.Put(now, 0, '┴', Border)
	for back := tickPitch; back < rest.W; back += tickPitch {
		axis.Put(now-back, 0, '┴', Border)
		axis.Line(1, 0, now).Right(now-back-1, 0, " -"+units.Typed(p.Span(back))+" ", Muted)
	}
}

// RoundUp returns the power of two that a scale needs for a peak, so that it seldom changes.
func RoundUp(peak float64) float64 { return math.Exp2(math.Ceil(math.Log2(max(peak, units.KiB)))) }
