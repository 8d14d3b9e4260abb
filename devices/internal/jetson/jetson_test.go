package jetson

import (
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/format/units"
)

const devfreq = "sys/class/devfreq/17000000.gpu"

func board(t *testing.T, node, compatible string) backendtest.Tree {
	tree := backendtest.NewTree(t)
	tree.Write(devfreq, backendtest.Files{
		"device/of_node/name": node + "\x00", "device/of_node/compatible": compatible + "\x00",
		"device/load": "425", "device/power/runtime_status": "active",
		"cur_freq": "624750000", "max_freq": "1300500000", "governor": "nvhost_podgov",
	})
	tree.Write("", backendtest.Files{
		"sys/class/devfreq/15340000.vic/device/of_node/name": "vic\x00", "sys/class/devfreq/15340000.vic/device/load": "990",
		"sys/class/thermal/thermal_zone0/type": "cpu-thermal", "sys/class/thermal/thermal_zone0/temp": "61000",
		"sys/class/thermal/thermal_zone1/type": "GPU-therm", "sys/class/thermal/thermal_zone1/temp": "48500",
		"sys/firmware/devicetree/base/model": "NVIDIA Jetson AGX Orin Developer Kit\x00",
		"proc/meminfo":                       "MemTotal:       8388608 kB\nMemFree:  1024 kB\nMemAvailable:    6291456 kB",
	})
	return tree
}

func read(t *testing.T) devices.Sample {
	b := Backend()
	return backendtest.Sample(t, b, backendtest.Probe(t, b)[0])
}

func TestReadings(t *testing.T) {
	tree := board(t, "gpu", "nvidia,ga10b")
	tree.Open(41, 3, "/dev/nvgpu/igpu0/ctrl", "")
	tree.Open(42, 3, "/dev/nvhost-vic", "")
	s := read(t)
	if s.Name != "NVIDIA Jetson AGX Orin Developer Kit" || !s.SharedMemory || len(s.Processes) != 1 || s.Processes[0].PID != 41 {
		t.Errorf("sample: %#v", s)
	}
	backendtest.Is(t, "load", s.UtilizationPercent, 42.5)
	backendtest.Is(t, "clock", s.ClockMHz, 624.75)
	backendtest.Is(t, "temperature", s.TemperatureCelsius, 48.5)
	backendtest.Is(t, "total", s.MemoryTotalBytes, 8*units.GiB)
	backendtest.Is(t, "used", s.MemoryUsedBytes, 2*units.GiB)
	backendtest.Unknown(t, "power", s.PowerWatts)

	tree.Write("sys/class/thermal/thermal_zone1", backendtest.Files{"temp": "-256000"})
	backendtest.Unknown(t, "temperature of a sensor that is off", read(t).TemperatureCelsius)
}

func TestEachGenerationIsKnown(t *testing.T) {
	for _, c := range []struct{ node, compatible, capability string }{
		{"gpu", "nvidia,tegra210-gm20b\x00nvidia,gm20b", "5.3"}, {"gp10b", "nvidia,gp10b", "6.2"},
		{"gv11b", "nvidia,gv11b", "7.2"}, {"gpu", "nvidia,ga10b", "8.7"}, {"gpu", "nvidia,later", ""},
	} {
		board(t, c.node, c.compatible)
		if got := read(t).ComputeCapability; got != c.capability {
			t.Errorf("%q has the compute capability %q, want %q", c.compatible, got, c.capability)
		}
	}
}

func TestAnotherMakersGPUIsNoJetson(t *testing.T) {
	board(t, "gpu", "rockchip,rk3588-mali\x00arm,mali-valhall-csf")
	backendtest.Absent(t, Backend())
}

func TestASuspendedGPUIsNotRead(t *testing.T) {
	board(t, "gpu", "nvidia,ga10b").Write(devfreq, backendtest.Files{"device/power/runtime_status": "suspended"})
	s := read(t)
	if s.Health != devices.HealthAsleep {
		t.Errorf("health %q", s.Health)
	}
	backendtest.Is(t, "load", s.UtilizationPercent, 0)
	backendtest.Unknown(t, "clock", s.ClockMHz)
}

func TestContractAndDamage(t *testing.T) {
	tree := board(t, "gpu", "nvidia,ga10b")
	backendtest.Contract(t, Backend)
	tree.Damage(t, Backend)
}
