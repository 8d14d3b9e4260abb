package draw

import (
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Bar fills a line to a percentage, over a dim track. An unknown reading has no track either.
func Bar(line canvas.Area, percent devices.Reading[float64], m screen.Metric) {
	value, known := percent.Get()
	if !known {
		return
	}
	halves := Scaled(value, 100, 2*line.W)
	if value >= 1 {
		halves = max(halves, 1)
	}
	for x := range line.W {
		switch {
		case halves >= 2*x+2:
			line.Put(x, 0, '━', Shade(m, x, line.W))
		case halves == 2*x+1:
			line.Put(x, 0, '╸', Shade(m, x, line.W))
		default:
			line.Put(x, 0, '·', Track)
		}
	}
}

// Scaled maps a value from 0..top to 0..steps.
func Scaled(value, top float64, steps int) int {
	return int(math.Round(min(max(value/top, 0), 1) * float64(steps)))
}

// Plot is one reading's past on a fixed scale. A cell holds two dots, and a dot is the mean of stride steps.
type Plot struct {
	// Metric gives the colours.
	Metric screen.Metric
	Top    float64

	past   *screen.Trend
	stride int
}

// PlotOf returns the past of one of a device's metrics.
func PlotOf(history *screen.History, d *devices.Status, m screen.Metric) Plot {
	p := PlotOfTrend(history.Of(d.Key, m), m, 100)
	if m == screen.MetricPower {
		if p.Top = d.PowerLimitWatts.Or(0); p.Top <= 0 {
			p.Top = 50 * math.Ceil(max(p.past.PeakOfLast(screen.HistorySteps), 1)/50)
		}
	}
	return p
}

// PlotOfTrend returns a trend on a scale from 0 to top, in the colours of a metric.
func PlotOfTrend(trend *screen.Trend, colours screen.Metric, top float64) Plot {
	return Plot{Metric: colours, Top: top, past: trend, stride: 1}
}

// Span is the time that a graph of so many cells covers.
func (p Plot) Span(cells int) time.Duration {
	return time.Duration(2*cells*p.stride) * p.past.Step()
}

// height returns how many of so many dots the column that ends some steps ago has: at least one,
// unless it is a gap.
func (p Plot) height(ago, dots int) int {
	sum, count := 0.0, 0.0
	for step := ago; step < ago+p.stride; step++ {
		if value, known := p.past.Ago(step); known {
			sum, count = sum+value, count+1
		}
	}
	if count == 0 {
		return 0
	}
	return max(Scaled(sum/count, p.Top, dots), 1)
}

// The braille bits of a left and a right column of 0 to 4 dots.
var (
	leftDots  = [...]rune{0, 0x40, 0x44, 0x46, 0x47}
	rightDots = [...]rune{0, 0x80, 0xa0, 0xb0, 0xb8}
)

// Graph draws a plot with the newest reading at the right.
func Graph(a canvas.Area, p Plot) {
	ago := -p.past.Remaining(2 * p.stride)
	for cell := 0; cell < a.W && ago < p.past.Len(); cell, ago = cell+1, ago+2*p.stride {
		left, right := p.height(ago+p.stride, 4*a.H), p.height(ago, 4*a.H)
		if ago+p.stride <= 0 {
			right = left // until its own reading comes, or the edge would flicker
		}
		for row := 0; left > 0 || right > 0; row++ {
			l, r := min(max(left, 0), 4), min(max(right, 0), 4)
			char := 0x2800 | leftDots[l] | rightDots[r]
			if a.Palette().Substitutes != nil {
				char = rune(" _.:|"[max(l, r)])
			}
			style := Shade(p.Metric, row, a.H)
			if row == 0 && max(l, r) == 1 {
				style = Border // a bright baseline would look like work
			}
			a.Put(a.W-1-cell, a.H-1-row, char, style)
			left, right = left-4, right-4
		}
	}
}
