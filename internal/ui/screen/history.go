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

// History keeps the devices' readings at even steps of time, so that a graph's axis is true
// however early or late the snapshots come.
type History struct {
	Step    time.Duration
	length  int
	devices map[string]*[Metrics]*Trend // by key

	live    usage.Live
	groups  map[string]*GroupPast
	traffic map[trafficKey]*TrafficPast
}

// NewHistory returns a history that keeps length steps.
func NewHistory(step time.Duration, length int) *History {
	return &History{Step: max(step, time.Millisecond), length: length}
}

// Of returns the past of a device's metric.
func (h *History) Of(key string, m Metric) *Trend {
	if trends := h.devices[key]; trends != nil {
		return trends[m]
	}
	return newTrend(h.Step, h.length)
}

// Add records a snapshot. One that is older than the newest rewinds the history to it.
func (h *History) Add(snapshot *devices.Snapshot) {
	current := make(map[string]*[Metrics]*Trend, len(snapshot.Devices))
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		current[d.Key] = new([Metrics]*Trend)
		for m := range Metrics {
			value, known := m.Read(d).Get()
			current[d.Key][m] = h.Of(d.Key, m)
			current[d.Key][m].add(snapshot.Time, devices.KnownIf(math.Round(value), known && d.Health != devices.HealthStale))
		}
	}
	h.devices = current
	h.live.Add(snapshot)
	h.addGroups(snapshot)
	h.addTraffic(snapshot)
}
