package devices_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func cpuOf(t *testing.T, files map[string]string) devices.Status {
	kernelTree(t, files)
	return newHost(t, gpus(0)).status("cpu")
}

func TestTheCPUsTemperatureIsItsHottestSocket(t *testing.T) {
	type chip struct {
		dir, name string
		channels  []string // label, degrees, label, degrees...
	}
	for name, chips := range map[string][]chip{
		"two sockets": {
			{"hwmon0", "coretemp", []string{"Package id 0", "45", "Core 0", "44"}}, {"hwmon1", "nvme", []string{"Composite", "90"}},
			{"hwmon10", "coretemp", []string{"Package id 1", "70"}},
		},
		"an offset on Tctl":   {{"hwmon0", "k10temp", []string{"Tctl", "97", "Tdie", "70", "Tccd1", "72"}}},
		"no Tdie":             {{"hwmon0", "k10temp", []string{"Tctl", "70", "Tccd1", "60"}}},
		"zenpower":            {{"hwmon0", "zenpower", []string{"cpu0 Tdie", "70", "cpu0 Tctl", "80"}}},
		"only cores":          {{"hwmon0", "coretemp", []string{"Core 0", "50", "Core 1", "70"}}},
		"an older driver":     {{"hwmon0/device", "coretemp", []string{"Physical id 0", "70"}}},
		"a board, one is off": {{"hwmon0", "bigcore0_thermal", []string{"", "70"}}, {"hwmon1", "cpu1_thermal", []string{"", "255"}}},
		"only thermal zones":  nil,
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{}
			for _, c := range chips {
				dir := "sys/class/hwmon/" + c.dir
				files[dir+"/name"] = c.name
				for i := 0; i < len(c.channels); i += 2 {
					files[fmt.Sprintf("%s/temp%d_label", dir, i+2)], files[fmt.Sprintf("%s/temp%d_input", dir, i+2)] = c.channels[i], c.channels[i+1]+"000"
				}
			}
			if chips == nil {
				const zone = "sys/class/thermal/thermal_zone"
				files = map[string]string{zone + "0/type": "GPU-therm", zone + "0/temp": "90000", zone + "1/type": "CPU-therm", zone + "1/temp": "70000"}
			}
			equal(t, cpuOf(t, files).TemperatureCelsius, devices.Known(70.0))
		})
	}
}

func TestCPUNames(t *testing.T) {
	core := func(implementer, part string) string {
		return "processor\t: 0\nCPU implementer\t: " + implementer + "\nCPU part\t: " + part + "\n\n"
	}
	for want, cpuinfo := range map[string]string{
		"Neoverse-V2":                core("0x41", "0xd4f") + core("0x41", "0xd4f"),
		"Cortex-A725 + Cortex-X925":  core("0x41", "0xd87") + core("0x41", "0xd85"),
		"Carmel":                     "model name\t: ARMv8 Processor rev 0 (v8l)\n" + core("0x4e", "0x004"),
		"ARM part 0xd4f by 0x70":     core("0x70", "0xd4f"),
		"POWER9":                     "processor\t: 0\ncpu\t\t: POWER9, altivec supported\nclock\t\t: 3800.000000MHz",
		"Intel(R) Xeon(R) CPU X5650": "cpu family\t: 6\nmodel name\t: Intel(R) Xeon(R) CPU           X5650",
	} {
		equal(t, cpuOf(t, map[string]string{"proc/cpuinfo": cpuinfo}).Name, want)
	}
}

func TestCoresKeepTheKernelsNumbers(t *testing.T) {
	stat := func(busy int, cores ...int) string {
		content := "cpu  0\n"
		for _, core := range cores {
			content += fmt.Sprintf("cpu%d %d 0 0 100 0 0 0 0 0 0\n", core, busy)
		}
		return content
	}
	root := kernelTree(t, map[string]string{"proc/stat": stat(0, 0, 1, 2)})
	s := newHost(t, gpus(0)).open()
	cpu := ok(s.Snapshot(t.Context())).Devices[0]
	equal(t, cpu.Properties["core_numbers"], "")

	must(os.WriteFile(root+"/proc/stat~", []byte(stat(50, 0, 4, 5)), 0o600))
	must(os.Rename(root+"/proc/stat~", root+"/proc/stat"))
	testrig.Eventually(t, "the new numbers", func() bool {
		cpu = ok(s.Snapshot(t.Context())).Devices[0]
		return cpu.Properties["core_numbers"] == "0,4,5"
	})
	equal(t, cpu.CorePercent[1], devices.Reading[float64]{}) // not measured against another core's past
}

func TestZFSCacheAboveItsFloorIsAvailable(t *testing.T) {
	for arc, used := range map[string]uint64{
		"c_min 4 102400\nsize   4 512000": 400, "c_min 4 102400\nsize 4 1024": 800,
		"c_min 4 0\nsize 4 99999999": 800, // the host's, beside a container's own meminfo
	} {
		cpu := cpuOf(t, map[string]string{"proc/meminfo": "MemTotal: 1000 kB\nMemAvailable: 200 kB", "proc/spl/kstat/zfs/arcstats": arc})
		equal(t, [2]uint64{cpu.MemoryUsedBytes.Or(0), cpu.MemoryFreeBytes.Or(0)}, [2]uint64{used << 10, (1000 - used) << 10})
	}
}
