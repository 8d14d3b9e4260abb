//go:build linux && cgo

package nvidia

import (
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

// The rates that both the counters and a slow sample can give.
const (
	pcieSent, pcieReceived     = "pcie_tx_bytes_per_second", "pcie_rx_bytes_per_second"
	nvlinkSent, nvlinkReceived = "nvlink_tx_bytes_per_second", "nvlink_rx_bytes_per_second"
)

func onOff(on bool) string {
	if on {
		return naming.Enabled
	}
	return naming.Disabled
}

func (g *gpu) readMIGMode(s *devices.Sample) {
	c := g.calls
	if mode, ok := ask(c, "nvmlDeviceGetMigMode", first(g.device.GetMigMode)); ok {
		if enabled := mode == nvml.DEVICE_MIG_ENABLE; enabled != g.migMode {
			g.migMode = enabled
			clear(c.supported) // MIG changes what the GPU can report
		}
		s.Labels[naming.MIGMode] = onOff(g.migMode)
	}
}

// readMemory prefers version 2, because version 1 counts the driver's reserve as used.
func readMemory(c *caller, device nvml.Device, s *devices.Sample) {
	memory, ok := ask(c, "nvmlDeviceGetMemoryInfo_v2", device.GetMemoryInfo_v2)
	if ok {
		fill.Extra(s, "memory_reserved_bytes", devices.Known(float64(memory.Reserved)))
	} else {
		var old nvml.Memory
		old, ok = ask(c, "nvmlDeviceGetMemoryInfo", device.GetMemoryInfo)
		memory = nvml.Memory_v2{Total: old.Total, Used: old.Used, Free: old.Free}
	}
	if memory.Total == 0 && (ok || c.last == nvml.ERROR_NOT_SUPPORTED && c.lib.has("nvmlDeviceGetMemoryInfo")) { // GB10 has none of its own
		fill.HostMemory(s)
		return
	}
	s.MemoryTotalBytes = devices.KnownIf(memory.Total, ok)
	s.MemoryUsedBytes = devices.KnownIf(memory.Used, ok)
	s.MemoryFreeBytes = devices.KnownIf(memory.Free, ok)
}

func (g *gpu) readLoad(s *devices.Sample) {
	load, ok := ask(g.calls, "nvmlDeviceGetUtilizationRates", g.device.GetUtilizationRates)
	s.UtilizationPercent = devices.KnownIf(float64(load.Gpu), ok && load.Gpu <= 100)
	s.NoLoadReading = g.migMode || g.calls.last == nvml.ERROR_NOT_SUPPORTED
	fill.Extra(s, "memory_activity_percent", devices.KnownIf(float64(load.Memory), ok && load.Memory <= 100))
}

func (g *gpu) readPower(s *devices.Sample) {
	s.PowerWatts = watts(g.calls, "nvmlDeviceGetPowerUsage", g.device.GetPowerUsage)
}

func (g *gpu) readTemperature(s *devices.Sample) {
	c, device := g.calls, g.device
	heat, ok := ask(c, "nvmlDeviceGetTemperatureV", device.GetTemperatureV().V1)
	if s.TemperatureCelsius = devices.Known(float64(heat.Temperature)); !ok {
		s.TemperatureCelsius = number(c, "nvmlDeviceGetTemperature", with(device.GetTemperature, nvml.TEMPERATURE_GPU))
	}
}

// readSettings reads what seldom changes while the same jobs run.
func (g *gpu) readSettings(s *devices.Sample) {
	c, device := g.calls, g.device
	s.PowerLimitWatts = watts(c, "nvmlDeviceGetEnforcedPowerLimit", device.GetEnforcedPowerLimit)
	s.FanPercent = number(c, "nvmlDeviceGetFanSpeed", device.GetFanSpeed)
	s.ClockMHz = number(c, "nvmlDeviceGetClockInfo/sm", with(device.GetClockInfo, nvml.CLOCK_SM))
	fill.Extra(s, "pcie_generation", number(c, "nvmlDeviceGetCurrPcieLinkGeneration", device.GetCurrPcieLinkGeneration))
	fill.Extra(s, "pcie_width", number(c, "nvmlDeviceGetCurrPcieLinkWidth", device.GetCurrPcieLinkWidth))

	uncorrected := g.fields.value(nvml.FI_DEV_ECC_DBE_VOL_TOTAL)
	if _, known := uncorrected.Get(); !known {
		uncorrected = g.eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED)
	}
	fill.Extra(s, uncorrectedErrors, uncorrected)

	modes := [...]string{naming.ComputeDefault, naming.ComputeExclusiveThread, naming.ComputeProhibited, naming.ComputeExclusiveProcess}
	if mode, ok := ask(c, "nvmlDeviceGetComputeMode", device.GetComputeMode); ok && uint(mode) < uint(len(modes)) {
		s.Labels[naming.ComputeMode] = modes[mode]
	}
	if mode, ok := ask(c, "nvmlDeviceGetPersistenceMode", device.GetPersistenceMode); ok {
		s.Labels[naming.PersistenceMode] = onOff(mode == nvml.FEATURE_ENABLED)
	}
	if !g.noFabric {
		g.readFabric(s)
	}
}

func (g *gpu) readDetails(s *devices.Sample) {
	c, device := g.calls, g.device
	fill.Extra(s, "encoder_percent", number(c, "nvmlDeviceGetEncoderUtilization", first(device.GetEncoderUtilization)))
	fill.Extra(s, "decoder_percent", number(c, "nvmlDeviceGetDecoderUtilization", first(device.GetDecoderUtilization)))
	fill.Extra(s, "memory_clock_mhz", number(c, "nvmlDeviceGetClockInfo/memory", with(device.GetClockInfo, nvml.CLOCK_MEM)))
	fill.Extra(s, "video_clock_mhz", number(c, "nvmlDeviceGetClockInfo/video", with(device.GetClockInfo, nvml.CLOCK_VIDEO)))
	fill.Extra(s, "ecc_corrected_errors", g.eccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED))
	if state, ok := ask(c, "nvmlDeviceGetPerformanceState", device.GetPerformanceState); ok && state != nvml.PSTATE_UNKNOWN {
		s.Labels["pstate"] = "P" + strconv.Itoa(int(state))
	}
	if links := g.activeLinks(c, device); len(links) > 0 {
		s.Extra["nvlink_links"] = float64(len(links))
	}
}

// readRates reads what the counters have not given. It blocks: the driver watches each direction of
// PCIe for 20 ms.
func (g *gpu) readRates(s *devices.Sample) {
	for name, direction := range map[string]nvml.PcieUtilCounter{pcieSent: nvml.PCIE_UTIL_TX_BYTES, pcieReceived: nvml.PCIE_UTIL_RX_BYTES} {
		if _, known := s.Extra[name]; known {
			continue
		}
		if rate, ok := ask(g.calls, "nvmlDeviceGetPcieThroughput", with(g.device.GetPcieThroughput, direction)); ok {
			s.Extra[name] = float64(rate) * units.KiB
		}
	}
	if _, known := s.Extra[nvlinkSent]; !known && len(g.activeLinks(g.calls, g.device)) > 0 {
		g.traffic.read(g.calls, g.device, s)
	}
}
