package usage

import (
	"time"

	"github.com/devtop/devtop/devices"
)

const (
	firstTrendStep = 10 * time.Second
	lastTrendStep  = 320 * time.Second
	// TrendPoints is the most points that a Trend keeps: at its last step, 25 hours.
	TrendPoints = 288
)

// Trend is one reading's history over hours, in under 4 KiB. Its step starts at 10 s and doubles
// whenever it is full, until old points are dropped instead. The zero value is ready.
type Trend struct {
	start  time.Time
	step   time.Duration
	points []TrendPoint
}

// TrendPoint sums up the readings of one step.
type TrendPoint struct{ sum, peak, count float32 }

// Mean returns the mean of the step. It is unknown for a gap.
func (p TrendPoint) Mean() devices.Reading[float64] {
	return devices.KnownIf(float64(p.sum/p.count), p.count > 0)
}

// Peak returns the highest reading of the step. It is unknown for a gap.
func (p TrendPoint) Peak() devices.Reading[float64] {
	return devices.KnownIf(float64(p.peak), p.count > 0)
}

func (p TrendPoint) with(other TrendPoint) TrendPoint {
	return TrendPoint{p.sum + other.sum, max(p.peak, other.peak), p.count + other.count}
}

// Add records a reading, which must not be negative. One from an earlier step rewinds the trend to that step.
func (t *Trend) Add(now time.Time, r devices.Reading[float64]) {
	if t.step == 0 || now.Before(t.start) || now.Sub(t.start) > 2*TrendPoints*lastTrendStep {
		*t = Trend{start: now, step: firstTrendStep}
	}
	for now.Sub(t.start) >= TrendPoints*t.step {
		t.makeRoom()
	}
	i := int(now.Sub(t.start) / t.step)
	t.points = append(t.points, make([]TrendPoint, max(i+1-len(t.points), 0))...)[:i+1]
	if value, known := r.Get(); known {
		t.points[i] = t.points[i].with(TrendPoint{float32(value), float32(value), 1})
	}
}

func (t *Trend) makeRoom() {
	if t.step == lastTrendStep {
		t.start, t.points = t.start.Add(t.step), t.points[:copy(t.points, t.points[min(1, len(t.points)):])]
		return
	}
	for i, p := range t.points {
		if i%2 == 1 {
			p = p.with(t.points[i/2])
		}
		t.points[i/2] = p
	}
	t.step, t.points = 2*t.step, t.points[:(len(t.points)+1)/2]
}

// Points returns the points, oldest first, and the time that each covers. They are valid until the next Add.
func (t *Trend) Points() ([]TrendPoint, time.Duration) { return t.points, t.step }
