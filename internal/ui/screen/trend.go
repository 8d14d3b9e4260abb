package screen

import (
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
)

// trendPoints bounds a trend. It is even, and more than the widest graph has dots.
const trendPoints = 480

// Trend is the past of one reading at even steps of time. When it is full, it either drops its oldest
// points or joins its points in pairs. The second way keeps hours or days in the same memory.
type Trend struct {
	step time.Duration
	// points holds each step's mean, oldest first. NaN is a gap.
	points []float32
	start  time.Time
	// count is how many readings the newest point is the mean of.
	count int
	peak  devices.Reading[float64]
	// keep is how many points stay when older ones are dropped. With 0 they are joined instead.
	keep, dropped int
	first         time.Duration
}

func newTrend(step time.Duration, keep int) *Trend {
	return &Trend{step: step, first: step, keep: keep}
}

// Step returns the time between two points.
func (t *Trend) Step() time.Duration { return t.step }

// Len returns the number of points.
func (t *Trend) Len() int { return len(t.points) }

// Ago returns the point so many steps before the newest.
func (t *Trend) Ago(steps int) (value float64, known bool) {
	if steps < 0 || steps >= len(t.points) {
		return 0, false
	}
	value = float64(t.points[len(t.points)-1-steps])
	return value, !math.IsNaN(value)
}

// Remaining returns how many steps are still to come in the present group of n. Graphs that keep
// to such groups move a whole cell at a time, which costs the terminal half the bytes.
func (t *Trend) Remaining(n int) int { return n - 1 - (t.dropped+len(t.points)+n-1)%n }

// Peak returns the highest single reading, which a mean may hide.
func (t *Trend) Peak() devices.Reading[float64] { return t.peak }

// PeakOfLast returns the highest of the newest points, or 0.
func (t *Trend) PeakOfLast(n int) float64 {
	peak := 0.0
	for ago := range min(n, len(t.points)) {
		if value, known := t.Ago(ago); known {
			peak = max(peak, value)
		}
	}
	return peak
}

func (t *Trend) place(at time.Time) int { return int((at.Sub(t.start) + t.first/2) / t.step) }

// add records a reading. One that is older than the newest rewinds the trend to it.
func (t *Trend) add(at time.Time, r devices.Reading[float64]) {
	if len(t.points) == 0 || at.Before(t.start.Add(-t.first/2)) || t.keep > 0 && t.place(at) >= len(t.points)+t.keep {
		*t = *newTrend(t.first, t.keep)
		t.start = at
	}
	if t.place(at) < len(t.points)-1 {
		t.points = t.points[:t.place(at)]
	}
	if old := t.place(at) + 1 - t.keep; t.keep > 0 && old > 0 {
		t.points, t.dropped = t.points[old:], t.dropped+old
		t.start = t.start.Add(time.Duration(old) * t.step)
	}
	for t.keep == 0 && t.place(at) >= trendPoints {
		t.joinPairs()
	}
	gap := float32(math.NaN())
	value, known := r.Get()
	if missing := t.place(at) + 1 - len(t.points); missing > 0 {
		filler := gap
		if missing == 2 && known {
			filler = float32(value) // a source that drifts misses a step now and then, which is no outage
		}
		t.points, t.count = append(append(t.points, slices.Repeat([]float32{filler}, missing-1)...), gap), 0
	}
	if known {
		newest := &t.points[len(t.points)-1]
		if t.count++; t.count == 1 {
			*newest = float32(value)
		}
		*newest += (float32(value) - *newest) / float32(t.count)
		t.peak = devices.Known(max(t.peak.Or(value), value))
	}
}

func (t *Trend) joinPairs() {
	joined := t.points[:0]
	for pair := range slices.Chunk(t.points, 2) {
		a, b := pair[0], pair[len(pair)-1]
		if math.IsNaN(float64(a)) {
			a = b
		} else if math.IsNaN(float64(b)) {
			b = a
		}
		joined = append(joined, (a+b)/2)
	}
	t.points, t.step = joined, 2*t.step
}
