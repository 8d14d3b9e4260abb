package screen

import (
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

// HistorySteps is how far back the graphs go: 20 minutes at the usual interval.
const HistorySteps = 1200

// Metric is a reading that has a history.
type Metric int

// The metrics: two percentages, degrees Celsius and watts.
const (
	MetricLoad Metric = iota
	MetricMemory
	MetricTemperature
	MetricPower
	Metrics // how many there are
)

// Read returns the metric's present value.
func (m Metric) Read(d *devices.Status) devices.Reading[float64] {
	switch m {
	case MetricLoad:
		return d.UtilizationPercent
	case MetricMemory:
		return Percent(d.MemoryUsedBytes, d.MemoryTotalBytes)
	case MetricTemperature:
		return d.TemperatureCelsius
	}
	return d.PowerWatts
}

// point holds each metric rounded and plus one, so that the zero value is a gap.
type point [Metrics]uint16

// Series is one device's past, oldest first.
type Series []point

// Ago returns the value of a metric so many steps before the newest.
func (s Series) Ago(steps int, m Metric) (value float64, known bool) {
	if steps < 0 || steps >= len(s) {
		return 0, false
	}
	stored := s[len(s)-1-steps][m]
	return float64(stored) - 1, stored > 0
}

// Peak returns the highest value of a metric, or 0 if there is none.
func (s Series) Peak(m Metric) float64 {
	peak := uint16(1)
	for _, p := range s {
		peak = max(peak, p[m])
	}
	return float64(peak - 1)
}

// History keeps the devices' readings at even steps of time, so that a graph's axis is true
// however early or late the snapshots come.
type History struct {
	Step   time.Duration
	length int
	newest time.Time
	taken  int // steps from the first snapshot to the newest
	series map[string]Series

	live    usage.Live
	groups  map[string]*GroupPast
	traffic map[trafficKey]*TrafficPast

	// grouped holds the groups of the snapshot whose devices begin at groupedFrom.
	grouped     []Group
	groupedFrom *devices.Status
}

// NewHistory returns a history that keeps at least length steps.
func NewHistory(step time.Duration, length int) *History {
	return &History{Step: max(step, time.Millisecond), length: length, series: map[string]Series{}}
}

// Of returns the series of the device with that key.
func (h *History) Of(key string) Series { return h.series[key] }

// Remaining returns how many steps are still to come in the present group of n. Graphs that keep
// to such groups move a whole cell at a time, which costs the terminal half the bytes.
func (h *History) Remaining(n int) int { return n - 1 - (h.taken%n+n)%n }

// Add records a snapshot. One that is older than the newest rewinds the history to it.
func (h *History) Add(snapshot *devices.Snapshot) {
	steps := math.Round(float64(snapshot.Time.Sub(h.newest)) / float64(h.Step))
	if math.Abs(steps) > float64(h.length) {
		clear(h.series)
		h.newest, steps = snapshot.Time, 0
	}
	h.newest = h.newest.Add(time.Duration(steps) * h.Step)
	h.taken += int(steps)
	previous := h.series
	h.series = make(map[string]Series, len(snapshot.Devices))
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		h.series[d.Key] = h.advance(previous[d.Key], int(steps), pointOf(d))
	}
	h.live.Add(snapshot)
	h.addGroups(snapshot)
	h.addTraffic(snapshot)
}

func (h *History) advance(s Series, steps int, p point) Series {
	switch {
	case len(s) == 0:
	case steps <= 0:
		s = s[:max(len(s)+steps-1, 0)]
	case steps == 2:
		s = append(s, p) // a source that drifts misses a step now and then, which is no outage
	default:
		s = append(s, make(Series, steps-1)...)
	}
	if len(s) >= h.length+h.length/4 {
		s = s[:copy(s, s[len(s)-h.length:])]
	}
	return append(s, p)
}

func pointOf(d *devices.Status) point {
	var p point
	if d.Health == devices.HealthStale {
		return p
	}
	for m := range Metrics {
		if value, known := m.Read(d).Get(); known {
			p[m] = uint16(min(max(value, 0), math.MaxUint16-2) + 1.5)
		}
	}
	return p
}
