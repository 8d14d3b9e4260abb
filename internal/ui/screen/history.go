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

// Beyond these, groups and disks or networks get no graphs.
const maxFollowedGroups, maxFollowedTraffic = 256, 64

// GroupPast is the whole past of a group since the monitor first saw it.
type GroupPast struct {
	Load, TrueLoad, GPUMemory, CPU, HostMemory, Reads *Trend
	// counted says that TrueLoad holds counters' readings, which must not be mixed with estimates.
	counted bool
}

// TrafficPast is the last minutes of a disk or a network.
type TrafficPast struct{ In, Out *Trend }

type trafficKey struct {
	kind devices.TrafficKind
	name string
}

// OfGroup returns the past of the group with that id, or nil.
func (h *History) OfGroup(id string) *GroupPast { return h.groups[id] }

// OfTraffic returns the past of a disk or a network, or nil.
func (h *History) OfTraffic(t *devices.Traffic) *TrafficPast {
	return h.traffic[trafficKey{t.Kind, t.Name}]
}

// Diagnosis returns how well a device is used. It is unknown until it has settled.
func (h *History) Diagnosis(d *devices.Status) usage.Diagnosis {
	if d.Health == devices.HealthStale || d.Health == devices.HealthLost {
		return usage.Diagnosis{Verdict: usage.Unknown, Evidence: "it is not answering"}
	}
	return h.live.Of(d.Key)
}

func (h *History) addGroups(snapshot *devices.Snapshot) {
	previous := h.groups
	groups := GroupsOf(snapshot)
	h.groups = make(map[string]*GroupPast, len(groups))
	for _, g := range groups[:min(len(groups), maxFollowedGroups)] {
		past := previous[g.ID]
		if past == nil {
			trend := func() *Trend { return newTrend(h.Step, 0) }
			past = &GroupPast{Load: trend(), TrueLoad: trend(), GPUMemory: trend(), CPU: trend(), HostMemory: trend(), Reads: trend()}
		}
		h.groups[g.ID] = past
		sum, at := SumOf(g.Members), snapshot.Time
		past.Load.add(at, sum.Load)
		past.addTrueLoad(at, sum)
		past.GPUMemory.add(at, AsFloat(sum.Memory))
		past.CPU.add(at, g.Tree.CPUPercent)
		past.HostMemory.add(at, AsFloat(g.Tree.MemoryBytes))
		past.Reads.add(at, g.Tree.ReadBytesPerSecond)
	}
}

// addTrueLoad drops the estimates that stand in until the counters have their second sample.
func (p *GroupPast) addTrueLoad(at time.Time, sum Sum) {
	if _, known := sum.TrueLoad.Get(); known && !sum.Estimated && !p.counted {
		p.counted, p.TrueLoad = true, newTrend(p.TrueLoad.first, 0)
	}
	if p.counted && sum.Estimated {
		sum.TrueLoad = devices.Reading[float64]{}
	}
	p.TrueLoad.add(at, sum.TrueLoad)
}

// addTraffic follows disks and networks only where they are drawn: on a machine with no accelerator.
func (h *History) addTraffic(snapshot *devices.Snapshot) {
	if snapshot.HostLoad == nil || len(Accelerators(snapshot)) > 0 {
		return
	}
	previous, all := h.traffic, snapshot.HostLoad.Traffic
	h.traffic = make(map[trafficKey]*TrafficPast, len(all))
	for _, t := range all[:min(len(all), maxFollowedTraffic)] {
		past := previous[trafficKey{t.Kind, t.Name}]
		if past == nil {
			past = &TrafficPast{newTrend(h.Step, trendPoints), newTrend(h.Step, trendPoints)}
		}
		h.traffic[trafficKey{t.Kind, t.Name}] = past
		past.In.add(snapshot.Time, t.InBytesPerSecond)
		past.Out.add(snapshot.Time, t.OutBytesPerSecond)
	}
}
