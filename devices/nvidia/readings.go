//go:build linux && cgo

package nvidia

import (
	"maps"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// put adds a known reading to extra, which is nil in a brief sample.
func put(extra map[string]float64, name string, reading devices.Reading[float64]) {
	if value, ok := reading.Get(); ok && extra != nil {
		extra[name] = value
	}
}

func onOff(on bool) string {
	if on {
		return "enabled"
	}
	return "disabled"
}

func (g *gpu) readMIGMode(s *devices.Sample) {
	c := g.calls
	if mode, ok := ask(c, "nvmlDeviceGetMigMode", first(g.device.GetMigMode)); ok {
		if enabled := mode == nvml.DEVICE_MIG_ENABLE; enabled != g.migMode {
			g.migMode = enabled
			clear(c.supported) // MIG changes what the GPU can report
		}
		s.Labels["mig_mode"] = onOff(g.migMode)
	}
}

func (g *gpu) readComputeMode(s *devices.Sample) {
	names := [...]string{"default", "exclusive thread", "prohibited", "exclusive process"}
	if mode, ok := ask(g.calls, "nvmlDeviceGetComputeMode", g.device.GetComputeMode); ok && uint(mode) < uint(len(names)) {
		s.Labels["compute_mode"] = names[mode]
	}
}

// readMemory prefers version 2, because version 1 counts the driver's reserve as used.
func readMemory(c *caller, device nvml.Device, s *devices.Sample) {
	memory, ok := ask(c, "nvmlDeviceGetMemoryInfo_v2", device.GetMemoryInfo_v2)
	if ok {
		put(s.Extra, "memory_reserved_bytes", devices.Known(float64(memory.Reserved)))
	} else {
		var old nvml.Memory
		old, ok = ask(c, "nvmlDeviceGetMemoryInfo", device.GetMemoryInfo)
		memory = nvml.Memory_v2{Total: old.Total, Used: old.Used, Free: old.Free}
	}
	if memory.Total == 0 && (ok || c.last == nvml.ERROR_NOT_SUPPORTED && c.lib.has("nvmlDeviceGetMemoryInfo")) { // GB10 has none of its own
		host, err := mem.VirtualMemory()
		if s.SharedMemory, ok = true, err == nil; ok {
			memory = nvml.Memory_v2{Total: host.Total, Used: host.Total - host.Available, Free: host.Available}
		}
	}
	s.MemoryTotalBytes = devices.KnownIf(memory.Total, ok)
	s.MemoryUsedBytes = devices.KnownIf(memory.Used, ok)
	s.MemoryFreeBytes = devices.KnownIf(memory.Free, ok)
}

func (g *gpu) readLoad(s *devices.Sample) {
	load, ok := ask(g.calls, "nvmlDeviceGetUtilizationRates", g.device.GetUtilizationRates)
	s.UtilizationPercent = devices.KnownIf(float64(load.Gpu), ok && load.Gpu <= 100)
	s.NoLoadReading = g.migMode || g.calls.last == nvml.ERROR_NOT_SUPPORTED
	put(s.Extra, "memory_activity_percent", devices.KnownIf(float64(load.Memory), ok && load.Memory <= 100))
}

func (g *gpu) readSensors(s *devices.Sample) {
	c, device := g.calls, g.device
	heat, ok := ask(c, "nvmlDeviceGetTemperatureV", device.GetTemperatureV().V1)
	if s.TemperatureCelsius = devices.Known(float64(heat.Temperature)); !ok {
		s.TemperatureCelsius = number(c, "nvmlDeviceGetTemperature", with(device.GetTemperature, nvml.TEMPERATURE_GPU))
	}
	s.PowerWatts = watts(c, "nvmlDeviceGetPowerUsage", device.GetPowerUsage)
	s.PowerLimitWatts = watts(c, "nvmlDeviceGetEnforcedPowerLimit", device.GetEnforcedPowerLimit)
	s.FanPercent = number(c, "nvmlDeviceGetFanSpeed", device.GetFanSpeed)
	s.ClockMHz = number(c, "nvmlDeviceGetClockInfo/sm", with(device.GetClockInfo, nvml.CLOCK_SM))
}

func (g *gpu) readDetails(s *devices.Sample) {
	c, device, extra := g.calls, g.device, s.Extra
	maps.Copy(extra, g.limits)
	put(extra, "encoder_percent", number(c, "nvmlDeviceGetEncoderUtilization", first(device.GetEncoderUtilization)))
	put(extra, "decoder_percent", number(c, "nvmlDeviceGetDecoderUtilization", first(device.GetDecoderUtilization)))
	put(extra, "memory_clock_mhz", number(c, "nvmlDeviceGetClockInfo/memory", with(device.GetClockInfo, nvml.CLOCK_MEM)))
	put(extra, "video_clock_mhz", number(c, "nvmlDeviceGetClockInfo/video", with(device.GetClockInfo, nvml.CLOCK_VIDEO)))
	put(extra, "pcie_generation", number(c, "nvmlDeviceGetCurrPcieLinkGeneration", device.GetCurrPcieLinkGeneration))
	put(extra, "pcie_width", number(c, "nvmlDeviceGetCurrPcieLinkWidth", device.GetCurrPcieLinkWidth))
	put(extra, "ecc_corrected_errors", g.eccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED))
	if state, ok := ask(c, "nvmlDeviceGetPerformanceState", device.GetPerformanceState); ok && state != nvml.PSTATE_UNKNOWN {
		s.Labels["pstate"] = "P" + strconv.Itoa(int(state))
	}
	if mode, ok := ask(c, "nvmlDeviceGetPersistenceMode", device.GetPersistenceMode); ok {
		s.Labels["persistence_mode"] = onOff(mode == nvml.FEATURE_ENABLED)
	}
	if links := g.activeLinks(c, device); len(links) > 0 {
		extra["nvlink_links"] = float64(len(links))
	}
}

// readRates blocks: the driver watches each direction of PCIe for 20 ms.
func (g *gpu) readRates(s *devices.Sample) {
	for name, direction := range map[string]nvml.PcieUtilCounter{
		"pcie_tx_bytes_per_second": nvml.PCIE_UTIL_TX_BYTES, "pcie_rx_bytes_per_second": nvml.PCIE_UTIL_RX_BYTES,
	} {
		if rate, ok := ask(g.calls, "nvmlDeviceGetPcieThroughput", with(g.device.GetPcieThroughput, direction)); ok {
			s.Extra[name] = float64(rate) * units.KiB
		}
	}
	if len(g.activeLinks(g.calls, g.device)) > 0 {
		g.traffic.read(g.calls, g.device, s)
	}
}
