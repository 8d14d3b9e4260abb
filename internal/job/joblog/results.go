// Package joblog reads a job's output: what a terminal would show of it, how far the job is, its
// metrics, and the error that ended it. It has a few general rules, and none for one framework.
// Where they do not settle a figure, the figure is unknown.
package joblog

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
)

// The limits, which bound the memory that any log can take.
const (
	// MaxLineBytes is how much of a line is read. A screen shows as many characters.
	MaxLineBytes = 16 << 10
	// MaxMetrics is how many names are kept. A loss, an accuracy and the like push other names out.
	MaxMetrics = 64
	// MaxNameBytes is the length of the longest name of a metric.
	MaxNameBytes = 64
	// MaxPoints is how many values of one metric are kept. Past it, every second one is dropped.
	MaxPoints = 512
	// MaxCauseBytes is where the cause of a failure is cut.
	MaxCauseBytes = 300
)

// Results is what a log has said so far.
type Results struct {
	// Progress is the part of the whole job that is done, from 0 to 1.
	Progress     devices.Reading[float64]   `json:"progress,omitzero"`
	EstimatedEnd devices.Reading[time.Time] `json:"estimated_end,omitzero"`
	Metrics      Metrics                    `json:"metrics,omitempty"`
	// Diverged is nil unless a loss became NaN or infinite, and stayed so.
	Diverged *Divergence `json:"diverged,omitempty"`
}

// Metrics holds the last value of each metric, by its name.
type Metrics map[string]Value

// Divergence says which loss stopped being a number, and how far the job was then.
type Divergence struct {
	Metric   string                   `json:"metric"`
	Progress devices.Reading[float64] `json:"progress"`
}

// String returns "diverged at 20%", or "diverged".
func (d Divergence) String() string {
	if progress, known := d.Progress.Get(); known {
		return "diverged at " + Percent(progress)
	}
	return "diverged"
}

// Percent writes a progress. It rounds down, so that 100% means all.
func Percent(progress float64) string { return strconv.Itoa(int(progress*100+1e-9)) + "%" }

// Series is one metric over time. Its first and last values are always there.
type Series struct {
	Name   string  `json:"name"`
	Points []Point `json:"points"`
}

// Point is one value of a metric, and where the job was when it printed it.
type Point struct {
	// Report counts the lines with metrics, from 1. Values from one line share it.
	Report int `json:"report"`
	// Seconds counts from the job's start.
	Seconds  float64                  `json:"seconds"`
	Progress devices.Reading[float64] `json:"progress"`
	// Epoch and Step are as the log last gave them.
	Epoch devices.Reading[float64] `json:"epoch"`
	Step  devices.Reading[float64] `json:"step"`
	Value Value                    `json:"value"`
}

// Value is a metric's value. In JSON it is a number, "nan", "inf" or "-inf".
type Value float64

// Finite reports whether it is neither NaN nor infinite.
func (v Value) Finite() bool { return !math.IsNaN(float64(v)) && !math.IsInf(float64(v), 0) }

// String returns the value with all its digits.
func (v Value) String() string {
	switch size := math.Abs(float64(v)); {
	case !v.Finite():
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(float64(v)), "+"))
	case size == 0 || size >= 1e-4 && size < 1e15:
		return strconv.FormatFloat(float64(v), 'f', -1, 64)
	}
	return strconv.FormatFloat(float64(v), 'e', -1, 64)
}

// Short returns the value with four significant digits, or as a whole number if it has more.
func (v Value) Short() string {
	if size := math.Abs(float64(v)); size >= 1000 && size < 1e7 {
		return strconv.FormatFloat(float64(v), 'f', 0, 64)
	}
	if !v.Finite() {
		return v.String()
	}
	return strconv.FormatFloat(float64(v), 'g', 4, 64)
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Finite() {
		return []byte(v.String()), nil
	}
	return json.Marshal(v.String())
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	number, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
	*v = Value(number)
	return err
}
