package tui

import (
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// bar fills a line to a percentage, over a dim track. An unknown reading has no track either.
func bar(line canvas.Area, percent devices.Reading[float64], m screen.Metric) {
	value, known := percent.Get()
	if !known {
		return
	}
	halves := scaled(value, 100, 2*line.W)
	if value >= 1 {
		halves = max(halves, 1)
	}
	for x := range line.W {
		switch {
		case halves >= 2*x+2:
			line.Put(x, 0, '━', shade(m, x, line.W))
		case halves == 2*x+1:
			line.Put(x, 0, '╸', shade(m, x, line.W))
		default:
			line.Put(x, 0, '·', track)
		}
	}
}

// scaled maps a value from 0..top to 0..steps.
func scaled(value, top float64, steps int) int {
	return int(math.Round(min(max(value/top, 0), 1) * float64(steps)))
}

// plot is one metric's past on a fixed scale. A cell holds two dots, and a dot is the mean of stride steps.
type plot struct {
	series screen.Series
	metric screen.Metric
	top    float64
	stride int
}

func (v *view) plotOf(d *devices.Status, m screen.Metric) plot {
	p := plot{series: v.host.History.Of(d.Key), metric: m, top: 100, stride: 1}
	if m == screen.MetricPower {
		if p.top = d.PowerLimitWatts.Or(0); p.top <= 0 {
			p.top = 50 * math.Ceil(max(p.series.Peak(m), 1)/50)
		}
	}
	return p
}

// span is the time that a graph of so many cells covers.
func (v *view) span(p plot, cells int) time.Duration {
	return time.Duration(2*cells*p.stride) * v.host.History.Step
}

// height returns how many of so many dots the column that ends some steps ago has: at least one,
// unless it is a gap.
func (p plot) height(ago, dots int) int {
	sum, count := 0.0, 0.0
	for step := ago; step < ago+p.stride; step++ {
		if value, known := p.series.Ago(step, p.metric); known {
			sum, count = sum+value, count+1
		}
	}
	if count == 0 {
		return 0
	}
	return max(scaled(sum/count, p.top, dots), 1)
}

// The braille bits of a left and a right column of 0 to 4 dots.
var (
	leftDots  = [...]rune{0, 0x40, 0x44, 0x46, 0x47}
	rightDots = [...]rune{0, 0x80, 0xa0, 0xb0, 0xb8}
)

// graph draws a plot with the newest reading at the right.
func (v *view) graph(a canvas.Area, p plot) {
	ago := -v.host.History.Remaining(2 * p.stride)
	for cell := 0; cell < a.W && ago < len(p.series); cell, ago = cell+1, ago+2*p.stride {
		left, right := p.height(ago+p.stride, 4*a.H), p.height(ago, 4*a.H)
		if ago+p.stride <= 0 {
			right = left // until its own reading comes, or the edge would flicker
		}
		for row := 0; left > 0 || right > 0; row++ {
			l, r := min(max(left, 0), 4), min(max(right, 0), 4)
			char := 0x2800 | leftDots[l] | rightDots[r]
			if v.skin.ascii {
				char = rune(" _.:|"[max(l, r)])
			}
			style := shade(p.metric, row, a.H)
			if row == 0 && max(l, r) == 1 {
				style = border // a bright baseline would look like work
			}
			a.Put(a.W-1-cell, a.H-1-row, char, style)
			left, right = left-4, right-4
		}
	}
}
