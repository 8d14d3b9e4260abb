package draw

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job/joblog"
)

// largest keeps the difference of any two values finite.
const largest = 1e300

type tick struct {
	value float64
	label string
}

// xAxis runs from 0 to end.
type xAxis struct {
	name  string
	of    func(p joblog.Point, index int) float64
	label func(float64) string
	end   float64
}

// xAxisOf picks the best measure that all the curves move along.
func xAxisOf(curves []Curve) xAxis {
	nan := math.NaN()
	choices := []xAxis{
		{"progress", func(p joblog.Point, _ int) float64 { return 100 * p.Progress.Or(nan) }, func(v float64) string { return figure(v) + "%" }, 100},
		{"step", func(p joblog.Point, _ int) float64 { return p.Step.Or(nan) }, figure, 1},
		{"epoch", func(p joblog.Point, _ int) float64 { return p.Epoch.Or(nan) }, figure, 1},
		{"time", func(p joblog.Point, _ int) float64 { return p.Seconds }, func(v float64) string { return units.Typed(time.Duration(v * float64(time.Second))) }, 1},
		{"value", func(_ joblog.Point, index int) float64 { return float64(index) }, figure, 1},
	}
	x := choices[slices.IndexFunc(choices, func(x xAxis) bool { return !slices.ContainsFunc(curves, x.fails) })]
	for _, c := range curves {
		for i, p := range c.Points {
			x.end = max(x.end, min(x.of(p, i), largest))
		}
	}
	return x
}

// fails reports whether a point has no place on the axis, or the curve would stand still or keep turning back.
func (x xAxis) fails(c Curve) bool {
	forward, back := 0, 0
	for i, p := range c.Points {
		switch at, before := x.of(p, i), x.of(c.Points[max(i-1, 0)], i-1); {
		case math.IsNaN(at):
			return true
		case at > before:
			forward++
		case at < before:
			back++
		}
	}
	return back > 1 || forward == 0 && len(c.Points) > 1
}

func (x xAxis) dot(value float64, cells int) int { return Scaled(value, x.end, 2*cells-1) }

func (x xAxis) ticks(most int) []tick {
	step := max(roundStep(x.end/float64(most)), 1)
	if x.name == "time" {
		for _, unit := range []float64{60, 60 * 60} {
			if x.end/float64(most) > unit/2 {
				step = unit * max(roundStep(x.end/float64(most)/unit), 1)
			}
		}
	}
	return multiples(step, 0, x.end, x.label)
}

// yAxis runs from low to high.
type yAxis struct {
	low, high float64
	log       bool
}

// yAxisOf spans the values. Among several curves, one that ends in NaN leaves at the top, so that it does not flatten the rest.
func yAxisOf(curves []Curve, log bool) yAxis {
	s := yAxis{math.Inf(1), math.Inf(-1), log}
	for _, c := range curves {
		blewUp := len(curves) > 1 && !c.Points[len(c.Points)-1].Value.Finite()
		for i, p := range c.Points {
			if !s.shows(p.Value) {
				continue
			}
			value := min(max(float64(p.Value), -largest), largest)
			if s.low = min(s.low, value); !blewUp || i == 0 {
				s.high = max(s.high, value)
			}
		}
	}
	switch size := math.Abs(s.low); {
	case math.IsInf(size, 0):
		s.low, s.high = 0.1, 1
	case s.high-s.low > max(size*1e-6, 1/largest):
	case size < 1/largest:
		s = yAxis{low: 0, high: 1}
	default:
		s.low, s.high = s.low-size/2, s.low+size/2
	}
	return s
}

func (s yAxis) shows(v joblog.Value) bool { return v.Finite() && (!s.log || v > 0) }

// dot counts from the top, where NaN is too.
func (s yAxis) dot(v joblog.Value, cells int) int {
	value := float64(v)
	switch {
	case math.IsNaN(value):
		return 0
	case s.log:
		return Scaled(math.Log(s.high)-math.Log(max(value, s.low)), math.Log(s.high)-math.Log(s.low), 4*cells-1)
	}
	return Scaled(s.high-value, s.high-s.low, 4*cells-1)
}

func (s yAxis) ticks(most int) []tick {
	if !s.log || s.high/s.low < 5 {
		step := roundStep((s.high - s.low) / float64(most))
		if ticks := multiples(step, s.low, s.high, figure); len(ticks) >= 2 {
			return ticks
		}
		return multiples(roundStep(step/2.5), s.low, s.high, figure)
	}
	decades := math.Log10(s.high) - math.Log10(s.low)
	leads := []float64{1, 2, 5}
	if decades > max(float64(most)/3, 2) {
		leads = leads[:1]
	}
	var ticks []tick
	for power := math.Floor(math.Log10(s.low)); power <= math.Log10(s.high); power += math.Ceil(decades / float64(most)) {
		for _, lead := range leads {
			if value := lead * math.Pow(10, power); value >= s.low && value <= s.high {
				ticks = append(ticks, tick{value, figure(value)})
			}
		}
	}
	return ticks
}

// roundStep returns the next of 1, 2, 5, 10, 20 and so on, at any magnitude.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, lead := range []float64{1, 2, 5} {
		if lead*power >= least {
			return lead * power
		}
	}
	return 10 * power
}

func multiples(step, low, high float64, label func(float64) string) []tick {
	var ticks []tick
	for n := int(math.Ceil(low / step)); float64(n) <= high/step; n++ {
		ticks = append(ticks, tick{float64(n) * step, label(float64(n) * step)})
	}
	return ticks
}

// figure has enough digits to tell ticks apart, and too few to show the error of multiplying.
func figure(value float64) string { return strconv.FormatFloat(value, 'g', 9, 64) }
