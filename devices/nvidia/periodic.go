//go:build linux && cgo

package nvidia

import (
	"maps"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming/label"
)

// periodicAge is how old the periodic readings of a brief sample may be.
const periodicAge = 5 * time.Second

// periodic holds the readings that seldom change while the same jobs run. Keeping them spares the
// monitor a third of its driver calls.
type periodic struct {
	at       time.Time
	readings devices.Sample
	// working and pids are what the GPU was doing then.
	working bool
	pids    []int
}

// holdsFor reports whether they may stand in a brief sample of a GPU with that load and those
// compute processes. A job's end may be a fault's doing, so whoever waits for it gets fresh ones.
func (p *periodic) holdsFor(working bool, pids []int) bool {
	return time.Since(p.at) < periodicAge && working == p.working && slices.Equal(pids, p.pids)
}

func (g *gpu) readPeriodic(working bool, pids []int) {
	c, device := g.calls, g.device
	s := devices.Sample{Extra: map[string]float64{}, Labels: map[string]string{}}
	s.PowerLimitWatts = watts(c, "nvmlDeviceGetEnforcedPowerLimit", device.GetEnforcedPowerLimit)
	s.FanPercent = number(c, "nvmlDeviceGetFanSpeed", device.GetFanSpeed)
	s.ClockMHz = number(c, "nvmlDeviceGetClockInfo/sm", with(device.GetClockInfo, nvml.CLOCK_SM))
	put(s.Extra, "pcie_generation", number(c, "nvmlDeviceGetCurrPcieLinkGeneration", device.GetCurrPcieLinkGeneration))
	put(s.Extra, "pcie_width", number(c, "nvmlDeviceGetCurrPcieLinkWidth", device.GetCurrPcieLinkWidth))
	put(s.Extra, uncorrectedErrors, g.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED))
	modes := [...]string{label.ComputeDefault, label.ComputeExclusiveThread, label.ComputeProhibited, label.ComputeExclusiveProcess}
	if mode, ok := ask(c, "nvmlDeviceGetComputeMode", device.GetComputeMode); ok && uint(mode) < uint(len(modes)) {
		s.Labels[label.ComputeMode] = modes[mode]
	}
	if mode, ok := ask(c, "nvmlDeviceGetPersistenceMode", device.GetPersistenceMode); ok {
		s.Labels[label.PersistenceMode] = onOff(mode == nvml.FEATURE_ENABLED)
	}
	g.readFabric(&s)
	if g.periodic = (periodic{time.Now(), s, working, pids}); c.fatal != nvml.SUCCESS {
		g.periodic = periodic{}
	}
}

func (p *periodic) addTo(s *devices.Sample) {
	s.PowerLimitWatts, s.FanPercent, s.ClockMHz = p.readings.PowerLimitWatts, p.readings.FanPercent, p.readings.ClockMHz
	maps.Copy(s.Extra, p.readings.Extra)
	maps.Copy(s.Labels, p.readings.Labels)
}
