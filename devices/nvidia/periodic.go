//go:build linux && cgo

package nvidia

import (
	"maps"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/naming"
)

// periodicAge is when a brief sample renews the periodic readings. It lies half a refresh under
// the 5 s that they may be old.
const periodicAge = 4500 * time.Millisecond

// periodic holds the readings that seldom change while the same jobs run.
type periodic struct {
	at       time.Time
	readings devices.Sample
	activity activity // at that time
}

// activity is what a GPU is doing.
type activity struct {
	working bool
	pids    []int // of its compute processes
}

func activityOf(s *devices.Sample, computing []devices.Process) activity {
	return activity{s.UtilizationPercent.Or(0) > 0, pidsOf(computing)}
}

// holdsFor reports whether they may stand in a brief sample. A job's end may be a fault's doing,
// so whoever waits for it gets fresh ones.
func (p *periodic) holdsFor(now activity) bool {
	return p.isYoung() && now.working == p.activity.working && slices.Equal(now.pids, p.activity.pids)
}

func (p *periodic) isYoung() bool { return time.Since(p.at) < periodicAge }

func (g *gpu) readPeriodic(now activity, detail devices.Detail) {
	c, device := g.calls, g.device
	s := devices.Sample{Extra: map[string]float64{}, Labels: map[string]string{}}
	s.PowerLimitWatts = watts(c, "nvmlDeviceGetEnforcedPowerLimit", device.GetEnforcedPowerLimit)
	s.FanPercent = number(c, "nvmlDeviceGetFanSpeed", device.GetFanSpeed)
	s.ClockMHz = number(c, "nvmlDeviceGetClockInfo/sm", with(device.GetClockInfo, nvml.CLOCK_SM))
	fill.Extra(&s, "pcie_generation", number(c, "nvmlDeviceGetCurrPcieLinkGeneration", device.GetCurrPcieLinkGeneration))
	fill.Extra(&s, "pcie_width", number(c, "nvmlDeviceGetCurrPcieLinkWidth", device.GetCurrPcieLinkWidth))
	uncorrected := g.fields.value(nvml.FI_DEV_ECC_DBE_VOL_TOTAL)
	if _, known := uncorrected.Get(); !known {
		uncorrected = g.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED)
	}
	fill.Extra(&s, uncorrectedErrors, uncorrected)
	modes := [...]string{naming.ComputeDefault, naming.ComputeExclusiveThread, naming.ComputeProhibited, naming.ComputeExclusiveProcess}
	if mode, ok := ask(c, "nvmlDeviceGetComputeMode", device.GetComputeMode); ok && uint(mode) < uint(len(modes)) {
		s.Labels[naming.ComputeMode] = modes[mode]
	}
	// Only its details show the persistence mode, which an administrator sets once.
	last, settled := g.periodic.readings.Labels, !g.periodic.at.IsZero() && detail == devices.Brief
	if mode, known := last[naming.PersistenceMode]; known && settled {
		s.Labels[naming.PersistenceMode] = mode
	} else if mode, ok := ask(c, "nvmlDeviceGetPersistenceMode", device.GetPersistenceMode); ok {
		s.Labels[naming.PersistenceMode] = onOff(mode == nvml.FEATURE_ENABLED)
	}
	if !g.noFabric {
		g.readFabric(&s)
	}
	if g.periodic = (periodic{time.Now(), s, now}); c.fatal != nvml.SUCCESS {
		g.periodic = periodic{}
	}
}

func (p *periodic) addTo(s *devices.Sample) {
	s.PowerLimitWatts = p.readings.PowerLimitWatts
	s.FanPercent = p.readings.FanPercent
	s.ClockMHz = p.readings.ClockMHz
	maps.Copy(s.Extra, p.readings.Extra)
	maps.Copy(s.Labels, p.readings.Labels)
}
