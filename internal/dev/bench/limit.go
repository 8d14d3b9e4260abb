//go:build linux && cgo

package main

import (
	"math"
	"slices"
)

// All the limits that are numbers. The others say that devtop's figure is below a peer's.
const (
	slowestKeyMS        = 40
	mostOfNvtopsCPU     = 1.5
	mostOfNvitopsCPU    = 0.25
	longestQueueFactor  = 1.25
	firstSubmitMS       = 1000
	secondSubmitMS      = 200
	mostCopies          = 1.01
	mostGrowth          = 1.2 * growth
	mostSlowdownPercent = 2
)

type verdict string

const (
	holds      verdict = "yes"
	broken     verdict = "**no**"
	unmeasured verdict = "**not measured**"
)

// limit is what a row must meet, and whether it does. The zero value sets none.
type limit struct {
	text    string
	verdict verdict
}

// under is the limit that value is below bound.
func under(value, bound float64) limit {
	l := limit{"under " + number(bound), broken}
	if math.IsNaN(value) || math.IsNaN(bound) {
		l.verdict = unmeasured
	} else if value < bound {
		l.verdict = holds
	}
	return l
}

// underPeer is the limit that devtop's median is below so many times that of a peer.
func (l *lab) underPeer(figures []figure, peer int, times float64) limit {
	text := l.programs[peer].name + "'s"
	if times != 1 {
		text = number(times) + " × " + text
	}
	return limit{"under " + text, under(figures[atDevtop].median(), times*figures[peer].median()).verdict}
}

// least is the limit that devtop's median is below that of every peer which has the feature.
func least(figures []figure) limit {
	best := math.Inf(1)
	for _, peer := range slices.DeleteFunc(slices.Clone(figures[1:]), func(f figure) bool { return f.absence == lacking }) {
		best = min(best, peer.median()) // NaN if one was not measured
	}
	return limit{"the least", under(figures[atDevtop].median(), best).verdict}
}
