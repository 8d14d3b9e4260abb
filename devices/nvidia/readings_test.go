//go:build linux && cgo

package nvidia

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

func TestFrozenValues(t *testing.T) {
	gpus := []struct {
		index, node                                  int
		address, cpus, pstate                        string
		usedMiB                                      uint64
		load, activity, encoder, decoder             float64
		celsius, fan, watts, clock, video, sentKiBps float64
	}{
		{0, 0, "0000:10:00.0", "0-31", "P0", 8000, 95, 47, 9, 19, 77, 72, 640, 1980, 1545, 950000},
		{1, 0, "0000:13:00.0", "0-31", "P0", 16000, 90, 45, 9, 18, 75, 70, 610, 1980, 1545, 900000},
		{2, 0, "0000:16:00.0", "0-31", "P8", 1, 0, 0, 0, 0, 30, 25, 70, 345, 345, 0},
		{7, 1, "0000:25:00.0", "32-63", "P0", 64000, 60, 30, 6, 12, 60, 55, 430, 1980, 1545, 600000},
	}
	for name, driver := range map[string]struct {
		dir, version, cuda string
		reservedMiB        uint64
	}{"current": {".", "580.95.05", "13.0", 480}, "wide": {"wide", "535.54.03", "12.2", 480}, "old": {"old", "470.256.02", "11.4", 0}} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, release(t, driver.dir), "NVML_STANDIN_IDLE=2") {
				return
			}
			m := probe(t)
			same(t, "GPUs", len(m.infos), 8)
			for _, want := range gpus {
				s := m.read(want.index, devices.Slow)
				same(t, "ID", s.ID, fmt.Sprint("cuda:", want.index))
				same(t, "key", s.Key, fmt.Sprintf("GPU-a%d00c0de-5a1d-4e57-8000-00000000000%[1]d", want.index))
				same(t, "name", s.Name, "NVIDIA H100 80GB HBM3")
				same(t, "health", s.Health, devices.HealthOK)
				same(t, "address", s.PCIAddress, want.address)
				same(t, "driver", s.Driver, driver.version)
				same(t, "CUDA", s.Properties["cuda_version"], driver.cuda)
				same(t, "minor number", s.Properties["minor_number"], strconv.Itoa(want.index))
				same(t, "capability", s.ComputeCapability, "9.0")
				same(t, "cores", s.Cores, devices.KnownIf(16896, name != "old"))
				same(t, "CPUs", s.CPUAffinity, want.cpus)
				backendtest.Is(t, "NUMA node", s.NUMANode, want.node)
				backendtest.Is(t, "load", s.UtilizationPercent, want.load)
				backendtest.Is(t, "used", s.MemoryUsedBytes, want.usedMiB*units.MiB)
				backendtest.Is(t, "total", s.MemoryTotalBytes, 81559*units.MiB)
				backendtest.Is(t, "free", s.MemoryFreeBytes, (81559-driver.reservedMiB-want.usedMiB)*units.MiB)
				backendtest.Is(t, "temperature", s.TemperatureCelsius, want.celsius)
				backendtest.Is(t, "fan", s.FanPercent, want.fan)
				backendtest.Is(t, "power", s.PowerWatts, want.watts)
				backendtest.Is(t, "power limit", s.PowerLimitWatts, 700)
				backendtest.Is(t, "clock", s.ClockMHz, want.clock)
				extra := map[string]float64{
					"memory_activity_percent": want.activity, "encoder_percent": want.encoder, "decoder_percent": want.decoder,
					"pcie_tx_bytes_per_second": want.sentKiBps * units.KiB, "pcie_rx_bytes_per_second": 2 * want.sentKiBps * units.KiB,
					"pcie_generation": 5, "pcie_width": 16, "memory_clock_mhz": 2619, "video_clock_mhz": want.video, "max_clock_mhz": 1980,
					"slowdown_temperature_celsius": 89, "shutdown_temperature_celsius": 92, "ecc_corrected_errors": 0, "ecc_uncorrected_errors": 0,
					"memory_temperature_celsius": want.celsius + 7, "pcie_replays": 0, "power_cap_throttle_seconds": 0,
				}
				backendtest.Is(t, "energy, in units of 100 MJ", devices.Known(math.Floor(s.Extra[energyJoules]/1e8)), 1)
				delete(s.Extra, energyJoules)
				if driver.reservedMiB > 0 {
					extra["memory_reserved_bytes"] = float64(driver.reservedMiB * units.MiB)
				}
				labels := map[string]string{
					"pstate": want.pstate, "throttle_reasons": "none", "compute_mode": "default", "persistence_mode": "enabled", "mig_mode": "disabled",
					"row_remapping": "ok",
				}
				if name == "current" {
					labels["recovery_action"] = "none"
					for _, cause := range []string{"software_thermal", "hardware_thermal", "power_brake"} {
						extra[cause+"_throttle_seconds"] = 0
					}
				}
				if !maps.Equal(s.Extra, extra) || !maps.Equal(s.Labels, labels) {
					t.Errorf("%s has\n%v\n%v, want\n%v\n%v", s.ID, s.Extra, s.Labels, extra, labels)
				}
			}
		})
	}
}

func TestContract(t *testing.T) {
	if testrig.InChild(t, "NVML_STANDIN_PIDS=11,12g,13m,14", "NVML_STANDIN_NVLINK=pairs", "NVML_STANDIN_FAULT=mig:2,hot:3") {
		backendtest.Contract(t, newBackend)
	}
}

func TestFunctionsThatTheLibraryLacksAreNeverCalled(t *testing.T) {
	if !testrig.InChild(t, release(t, "bare")) {
		return
	}
	m := probe(t)
	other := m.read(1, devices.Slow)
	for range 3 { // Xids are watched from the second sample on
		s := m.read(0, devices.Slow)
		backendtest.Unknown(t, "load", s.UtilizationPercent)
		backendtest.Unknown(t, "temperature", s.TemperatureCelsius)
		backendtest.Unknown(t, "power", s.PowerWatts)
		backendtest.Unknown(t, "memory", s.MemoryUsedBytes)
		if s.Processes != nil || len(s.Extra)+len(s.Labels) > 0 {
			t.Errorf("readings out of nowhere: %+v", s)
		}
		_, err := m.Link(t.Context(), s.Info, other.Info)
		mentions(t, err, "is unknown")
	}
}

func TestEachDetailMakesOnlyItsOwnCalls(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_PIDS=11", "NVML_STANDIN_MODEL=l40s") {
		return
	}
	calls := traced(t)
	m := probe(t)
	if asked := calls(); slices.ContainsFunc(asked, func(name string) bool { return strings.Contains(name, "Handle") }) {
		t.Errorf("probing asked a GPU, which could have hung: %v", asked)
	}
	m.read(0, devices.Slow)
	m.read(0, devices.Slow)
	if asked := calls(); slices.Contains(asked, "nvmlDeviceGetNvLinkState") {
		t.Errorf("a GPU without NVLink was asked about each link: %v", asked)
	}
	for detail, most := range map[devices.Detail]int{devices.Brief: 19, devices.Full: 27, devices.Slow: 29} {
		m.read(0, detail)
		asked := calls()
		if len(asked) > most || slices.Contains(asked, "nvmlDeviceGetPcieThroughput") != (detail == devices.Slow) ||
			slices.Contains(asked, "nvmlDeviceGetName") || slices.Contains(asked, "nvmlDeviceGetSerial") {
			t.Errorf("detail %d made %d calls: %v", detail, len(asked), asked)
		}
	}
}

func TestPCIAddressTakesTheKernelsForm(t *testing.T) {
	for id, want := range map[string]string{
		"00000000:3B:00.0": "0000:3b:00.0", "00000018:01:00.0": "0018:01:00.0", "00010000:0A:00.0": "10000:0a:00.0", "": "",
	} {
		var pci nvml.PciInfo
		for i := range id {
			pci.BusId[i] = int8(id[i])
		}
		same(t, id, pciAddress(pci), want)
	}
}

func TestCoresFollowTheComputeCapability(t *testing.T) {
	for capability, each := range map[string]int{"3.7": 192, "6.0": 64, "6.1": 128, "7.5": 64, "8.0": 64, "8.6": 128, "12.1": 128, "13.0": 0, "": 0} {
		same(t, capability, cudaCores(capability, 10), devices.KnownIf(10*each, each > 0))
	}
}
