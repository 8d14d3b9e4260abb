package intel

import (
	"fmt"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/naming/mask"
)

const address = "0000:03:00.0"

func TestContract(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		bt.Absent(t, newBackend())
		tree.I915(0, address)
		tree.Xe(1, "0000:09:00.0")
		bt.Contract(t, newBackend)
		tree.Damage(t, newBackend)
	})
}

func TestTheIntegratedGPUComesLast(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Card(0, "0000:00:02.0", "8086:9b41", "i915", nil)
		tree.Write(tree.Xe(1, "0000:09:00.0"), bt.Files{"tile1/gt1/freq0/act_freq": "0"})
		tree.Write(tree.I915(2, address), bt.Files{"drm/card2/gt/gt1/id": "1"}) // for media, not a tile
		infos := bt.Probe(t, newBackend())
		bt.Equal(t, "order", bt.Layout(infos), "xpu:0="+address+" xpu:1=0000:09:00.0 xpu:2=0000:00:02.0")
		bt.Equal(t, "shared", fmt.Sprint(infos[0].SharedMemory, infos[2].SharedMemory), "false true")
		bt.Equal(t, "tiles", infos[0].Properties[mask.PropertyTiles]+"/"+infos[1].Properties[mask.PropertyTiles], "/2")
	})
}

func TestI915(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		dir := tree.I915(0, address)
		clients := func(ms int) {
			job := fmt.Sprintf("drm-engine-compute:\t%d ns\ndrm-engine-capacity-compute:\t4\ndrm-resident-local0:\t64 MiB\n"+
				"drm-total-local0:\t96 MiB\ndrm-resident-system0:\t8 MiB", ms*1e6)
			tree.Client(10, 3, 0, address, 1, job)
			tree.Client(10, 4, 0, address, 1, job)
			tree.Client(12, 3, 0, address, 1, job)
			tree.Client(20, 3, 0, address, 2, fmt.Sprintf("drm-engine-render:\t%d ns", ms*1e5))
		}
		clients(1000)
		read := bt.Reader(t, newBackend())
		s := read("xpu:0")
		bt.Unknown(t, "the first load", s.UtilizationPercent)
		bt.Unknown(t, "the first power", s.PowerWatts)
		bt.Equal(t, "wants a second sample", s.NeedsSecond, true)

		time.Sleep(time.Second)
		clients(3000)
		tree.Write(dir, bt.Files{"hwmon/hwmon2/energy1_input": "80000000"})
		s = read("xpu:0")
		bt.Is(t, "load", s.UtilizationPercent, 50)
		bt.Is(t, "power", s.PowerWatts, 75)
		bt.Is(t, "limit", s.PowerLimitWatts, 190)
		bt.Is(t, "clock", s.ClockMHz, 2100)
		bt.Is(t, "temperature", s.TemperatureCelsius, 48)
		bt.Unknown(t, "memory", s.MemoryUsedBytes)
		if len(s.Processes) != 2 || s.Processes[0].Graphics || !s.Processes[1].Graphics {
			t.Fatalf("processes: %+v", s.Processes)
		}
		bt.Is(t, "the job's memory", s.Processes[0].MemoryBytes, 64<<20)
		bt.Is(t, "the desktop's load", s.Processes[1].UtilizationPercent, 20)

		time.Sleep(time.Second)
		clients(2000)
		s = read("xpu:0")
		bt.Is(t, "load as a counter goes down", s.UtilizationPercent, 0)
		bt.Unknown(t, "power from a stuck counter", s.PowerWatts)
		time.Sleep(time.Second)
		clients(3400)
		bt.Is(t, "load since the earlier maximum", read("xpu:0").UtilizationPercent, 10)
	})
}

func TestXe(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		dir := tree.Xe(0, address)
		tree.Xe(1, "0000:09:00.0")
		clients := func(cycles int) {
			job := fmt.Sprintf("drm-cycles-ccs:\t%d\ndrm-total-cycles-ccs:\t%d\ndrm-engine-capacity-ccs:\t2\ndrm-resident-vram0:\t3 MiB", cycles/2, cycles)
			tree.Client(10, 3, 0, address, 1, job)
			tree.Client(11, 3, 0, address, 1, job)
			tree.Client(20, 3, 0, address, 2, job)
			tree.Client(30, 3, 1, "0000:09:00.0", 1, job)
		}
		clients(1000)
		read := bt.Reader(t, newBackend())
		read("xpu:0")
		time.Sleep(2 * time.Second)
		clients(9000)
		tree.Write(dir, bt.Files{
			"hwmon/hwmon3/energy2_input": "65000000", "hwmon/hwmon3/pwm1": "0", "hwmon/hwmon3/fan1_input": "1100",
			"tile0/gt0/freq0/throttle/status": "1", "tile0/gt0/freq0/throttle/reason_thermal": "1",
		})
		s := read("xpu:0")
		bt.Is(t, "load", s.UtilizationPercent, 50)
		bt.Equal(t, "processes", len(s.Processes), 2)
		bt.Is(t, "one process's load", s.Processes[0].UtilizationPercent, 25)
		bt.Is(t, "its memory", s.Processes[0].MemoryBytes, 3<<20)
		bt.Is(t, "the package's power, as the card's counter is dead", s.PowerWatts, 30)
		bt.Is(t, "temperature", s.TemperatureCelsius, 57)
		bt.Unknown(t, "no duty for a fan that turns", s.FanPercent)
		bt.Is(t, "total", s.MemoryTotalBytes, 12<<30)
		bt.Equal(t, "health", s.Health, devices.HealthDegraded)
	})
}

func TestTimeAwakeStandsInForClientsOutOfSight(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		dir := tree.Xe(0, address) + "/tile0/gt0"
		tree.Write("proc", bt.Files{"self/ns/pid": "-> pid:[4026532999]"})
		read := bt.Reader(t, newBackend())
		after := func(files bt.Files) devices.Sample {
			time.Sleep(time.Second)
			tree.Write(dir, files)
			return read("xpu:0")
		}
		read("xpu:0")
		s := after(bt.Files{"gtidle/idle_residency_ms": "9250"})
		bt.Is(t, "load", s.UtilizationPercent, 75)
		bt.Equal(t, "source", s.Labels["load_source"], "time awake")
		bt.Is(t, "load with no idle time", after(nil).UtilizationPercent, 100)
		bt.Unknown(t, "load with no idle time and no clock", after(bt.Files{"freq0/act_freq": "0"}).UtilizationPercent)
		bt.Equal(t, "no load where the card never idles", after(bt.Files{"gtidle/idle_residency_ms": "0"}).NoLoadReading, true)
	})
}
