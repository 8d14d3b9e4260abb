//go:build linux && cgo

package nvidia

import (
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

const thermalReasons = nvml.ClocksEventReasonSwThermalSlowdown | nvml.ClocksThrottleReasonHwThermalSlowdown

// throttleNames names the bits of the clock event reasons, lowest first. Being idle is no throttle.
var throttleNames = [...]string{
	"", "application clocks", "power cap", "hardware slowdown", "sync boost", "software thermal",
	"hardware thermal", "power brake", "display clocks", "board limit", "reliability",
}

func (g *gpu) readHealth(s *devices.Sample) {
	var faults []string
	reasons, ok := ask(g.calls, "nvmlDeviceGetCurrentClocksEventReasons", g.device.GetCurrentClocksEventReasons)
	if !ok {
		reasons, ok = ask(g.calls, "nvmlDeviceGetCurrentClocksThrottleReasons", g.device.GetCurrentClocksThrottleReasons)
	}
	if ok {
		s.Labels["throttle_reasons"] = describeThrottle(reasons)
	}
	if reasons&thermalReasons != 0 {
		faults = append(faults, "thermal throttling")
	}
	uncorrected := g.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED)
	put(s.Extra, "ecc_uncorrected_errors", uncorrected)
	if n := int(uncorrected.Or(0)); n > 0 {
		faults = append(faults, text.Count(n, "uncorrected ECC error"))
	}
	if fault := g.xids.poll(g, s); fault != "" {
		faults = append(faults, fault)
	}
	if len(faults) > 0 {
		s.Health, s.HealthNote = devices.HealthDegraded, strings.Join(faults, ", ")
	}
}

// eccErrors counts since the driver was loaded, so that a repaired GPU is not marked for life.
func (g *gpu) eccErrors(kind nvml.MemoryErrorType) devices.Reading[float64] {
	name := "nvmlDeviceGetTotalEccErrors/corrected"
	if kind == nvml.MEMORY_ERROR_TYPE_UNCORRECTED {
		name = "nvmlDeviceGetTotalEccErrors/uncorrected"
	}
	return number(g.calls, name, func() (uint64, nvml.Return) { return g.device.GetTotalEccErrors(kind, nvml.VOLATILE_ECC) })
}

func describeThrottle(reasons uint64) string {
	var names []string
	for bit, name := range throttleNames {
		if reasons&(1<<bit) != 0 && name != "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
