//go:build linux && cgo

package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"time"
)

// figure is the runs of one measurement, or the reason why there are none.
type figure struct {
	runs    []float64
	absence string
}

// The reasons why a peer has no figure.
const (
	missing = "missing"  // it is not installed
	lacking = "has none" // it lacks the feature
	failed  = "failed"   // it could not be measured, and its other runs no longer count
)

func one(value float64) figure { return figure{runs: []float64{value}} }

func (f *figure) add(value float64) {
	if f.absence != failed {
		f.runs = append(f.runs, value)
	}
}

// median is NaN for an absent figure, so that no comparison with it holds.
func (f figure) median() float64 {
	if len(f.runs) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(f.runs))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f figure) worst() figure {
	if len(f.runs) == 0 {
		return f
	}
	return one(slices.Max(f.runs))
}

// String gives the median and, if the runs differ, their range.
func (f figure) String() string {
	if len(f.runs) == 0 {
		return f.absence
	}
	least, most := number(slices.Min(f.runs)), number(slices.Max(f.runs))
	if least == most {
		return most
	}
	return fmt.Sprintf("%s (%s–%s)", number(f.median()), least, most)
}

func number(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case math.IsInf(value, 1):
		return "no answer"
	case value >= 100 || value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
