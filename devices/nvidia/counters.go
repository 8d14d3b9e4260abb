//go:build linux && cgo

package nvidia

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	// The driver needs more than this between two samples.
	shortestCounterWindow = 100 * time.Millisecond
	// A sample waits this long for its counters, and otherwise goes without.
	briefCounterWait, fullCounterWait = 50 * time.Millisecond, 350 * time.Millisecond
	// A call that takes this long counts as hung, and the next GPU gets its turn.
	counterTurnLimit = 250 * time.Millisecond
	// Counters serve later samples until they are this old, so one late renewal does not blank them.
	lateCounterAge = wholeSampleAge + time.Second
	counterRetry   = 30 * time.Second

	// instanceLoad becomes a MIG instance's utilisation, and is no reading of its own.
	instanceLoad = ""
)

// gpmMetrics are the metrics of GPM, NVML's performance counters. Rates come in MiB/s.
var gpmMetrics = [...]struct {
	id   nvml.GpmMetricId
	name string
}{
	{nvml.GPM_METRIC_GRAPHICS_UTIL, instanceLoad},
	{nvml.GPM_METRIC_SM_UTIL, "sm_active_percent"},
	{nvml.GPM_METRIC_SM_OCCUPANCY, "sm_occupancy_percent"},
	{nvml.GPM_METRIC_ANY_TENSOR_UTIL, "tensor_active_percent"},
	{nvml.GPM_METRIC_DRAM_BW_UTIL, "dram_active_percent"},
	{nvml.GPM_METRIC_FP64_UTIL, "fp64_active_percent"},
	{nvml.GPM_METRIC_FP32_UTIL, "fp32_active_percent"},
	{nvml.GPM_METRIC_FP16_UTIL, "fp16_active_percent"},
	{nvml.GPM_METRIC_PCIE_TX_PER_SEC, pcieSent},
	{nvml.GPM_METRIC_PCIE_RX_PER_SEC, pcieReceived},
	{nvml.GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC, nvlinkSent},
	{nvml.GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC, nvlinkReceived},
}

// counterTurn lets one GPU be sampled at a time: sampling several at once is reported to crash NVML.
var counterTurn = make(chan struct{}, 1)

// counters reads GPM for a GPU or a MIG instance. The calls run in a goroutine of their own, so that
// one that hangs costs no other reading. While it runs, it alone touches meter.
type counters struct {
	meter   meter
	running chan counterResult // nil unless that goroutine was started and its result not yet taken
	latest  counterResult
}

type counterResult struct {
	at     time.Time
	code   nvml.Return
	values [len(gpmMetrics)]devices.Reading[float64]
	// first marks a sample that had none before it to be compared with.
	first bool
}

// meter keeps the last sample, so that no refresh has to sleep between two.
type meter struct {
	instance     devices.Reading[int] // unknown for a whole GPU
	older, newer nvml.GpmSample
	sampled      time.Time
}

// read adds the counters to s. It gives up waiting for them at deadline.
func (c *counters) read(g *gpu, s *devices.Sample, detail devices.Detail, deadline time.Time) {
	if c.collect(time.Time{}) && c.isDue() && g.backend.session.join() {
		running := make(chan counterResult, 1)
		d, device := g.driver, g.device
		c.running = running
		go func() {
			result := c.meter.measure(d, device)
			g.backend.session.leave()
			running <- result
		}()
		c.collect(deadline)
	}
	if time.Since(c.latest.at) > lateCounterAge {
		return
	}
	s.NeedsSecond = s.NeedsSecond || c.latest.first && detail >= devices.Full
	for i, metric := range gpmMetrics {
		if metric.name != instanceLoad {
			fill.Extra(s, metric.name, c.latest.values[i])
		} else if s.Parent != "" {
			s.UtilizationPercent = devices.KnownIf(math.Round(c.latest.values[i].Or(0)), c.latest.values[i] != devices.Reading[float64]{})
		}
	}
}

func counterDeadline(detail devices.Detail) time.Time {
	if detail >= devices.Full {
		return time.Now().Add(fullCounterWait)
	}
	return time.Now().Add(briefCounterWait)
}

// collect waits until deadline for the goroutine, and reports whether none is running.
func (c *counters) collect(deadline time.Time) bool {
	if c.running == nil {
		return true
	}
	if len(c.running) > 0 {
		deadline = time.Now().Add(time.Hour) // the result is there, and must win
	}
	select {
	case c.latest = <-c.running:
		c.running = nil
	case <-time.After(time.Until(deadline)):
	}
	return c.running == nil
}

func (c *counters) isDue() bool {
	switch age := time.Since(c.latest.at); c.latest.code {
	case nvml.SUCCESS:
		return age > shortestCounterWindow
	case nvml.ERROR_NOT_SUPPORTED:
		return false
	default: // some virtual GPUs claim to have counters, and then always fail
		return age > counterRetry
	}
}

// close frees the samples, unless a hung call still has them.
func (c *counters) close() {
	if c.collect(time.Time{}) {
		c.meter.free()
	}
}

func (m *meter) free() {
	for _, sample := range [...]nvml.GpmSample{m.older, m.newer} {
		if sample != nil {
			_ = sample.Free() // it fails only for a sample that is not NVML's
		}
	}
	m.older, m.newer = nil, nil
}

func (m *meter) measure(d *driver, device nvml.Device) (result counterResult) {
	counterTurn <- struct{}{}
	passTurn := sync.OnceFunc(func() { <-counterTurn })
	defer passTurn()
	defer time.AfterFunc(counterTurnLimit, passTurn).Stop()

	result.first = time.Since(m.sampled) > longestRateWindow
	if result.code = m.sample(d, device); result.code == nvml.SUCCESS && !result.first {
		result.code = m.compare(d, &result)
	}
	result.at, m.sampled = time.Now(), time.Now()
	if result.code != nvml.SUCCESS {
		result.first, m.sampled = false, time.Time{}
	}
	return result
}

func (m *meter) sample(d *driver, device nvml.Device) nvml.Return {
	for _, sample := range [...]*nvml.GpmSample{&m.older, &m.newer} {
		if *sample == nil {
			fresh, code := d.api.GpmSampleAlloc()
			if code != nvml.SUCCESS {
				return code
			}
			*sample = fresh
		}
	}
	m.older, m.newer = m.newer, m.older
	if instance, isInstance := m.instance.Get(); isInstance {
		return d.timed("nvmlGpmMigSampleGet", func() nvml.Return { return device.GpmMigSampleGet(instance, m.newer) })
	}
	return d.timed("nvmlGpmSampleGet", func() nvml.Return { return device.GpmSampleGet(m.newer) })
}

func (m *meter) compare(d *driver, result *counterResult) nvml.Return {
	query := &nvml.GpmMetricsGetType{NumMetrics: uint32(len(gpmMetrics)), Sample1: m.older, Sample2: m.newer}
	for i, metric := range gpmMetrics {
		query.Metrics[i].MetricId = uint32(metric.id)
	}
	code := d.timed("nvmlGpmMetricsGet", func() nvml.Return { return d.api.GpmMetricsGet(query) })
	for i, metric := range gpmMetrics {
		value := query.Metrics[i].Value
		sound := code == nvml.SUCCESS && nvml.Return(query.Metrics[i].NvmlReturn) == nvml.SUCCESS && value >= 0 // not NaN either
		if strings.HasSuffix(metric.name, "_per_second") {
			result.values[i] = devices.KnownIf(math.Round(value*units.MiB), sound && value < math.MaxUint32)
		} else {
			result.values[i] = devices.KnownIf(min(math.Round(value*10)/10, 100), sound && value < 101)
		}
	}
	return code
}

// hasCounters asks once. Cards before Hopper have the functions, and no counters.
func (g *gpu) hasCounters() bool {
	if _, asked := g.gpm.Get(); !asked && !g.backend.noCounters {
		d := g.driver
		support, ok := ask(g.calls, "nvmlGpmQueryDeviceSupport", g.device.GpmQueryDeviceSupport)
		g.gpm = devices.KnownIf(support.IsSupportedDevice != 0 && d.has("nvmlGpmSampleAlloc") && d.has("nvmlGpmSampleFree") &&
			d.has("nvmlGpmSampleGet") && d.has("nvmlGpmMigSampleGet") && d.has("nvmlGpmMetricsGet"), ok)
	}
	return g.gpm.Or(false)
}
