package amd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	nodes = "sys/class/kfd/kfd/topology/nodes/"
	first = "0000:03:00.0"
	mib   = 1 << 20
)

// twoCards has KFD's order the reverse of the bus's.
func twoCards(tree bt.Tree) {
	tree.Radeon(0, "0000:63:00.0")
	tree.Radeon(1, first)
	tree.Topology(bt.Node{Bus: 0x63, UniqueID: 0xf000000000000001}, bt.Node{Bus: 3, Render: 1})
}

func TestContract(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		bt.Absent(t, newBackend())
		twoCards(tree)
		bt.Contract(t, newBackend)
	})
}

func TestADamagedFileCostsOneReading(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Radeon(0, first)
		tree.Topology(bt.Node{Bus: 3})
		tree.Client(7, 3, 0, first, 1, "drm-engine-gfx:\t5 ns\ndrm-memory-vram:\t4 KiB")
		tree.Damage(t, newBackend)
	})
}

func TestReadings(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		dir := tree.Radeon(10, first)
		tree.Class("drm/card10-DP-1", dir)
		tree.Topology(bt.Node{Bus: 3, Render: 10})
		b := newBackend()
		read := bt.Reader(t, b)
		s := read("hip:0")
		attributes, _ := b.(devices.Describer).Attributes(t.Context(), s.Info)
		bt.Equal(t, "attributes", fmt.Sprint(attributes), "map[shared_memory_per_block_bytes:65536 warp_size:64]")
		bt.Is(t, "load", s.UtilizationPercent, 40)
		bt.Is(t, "used", s.MemoryUsedBytes, 256*mib)
		bt.Is(t, "total", s.MemoryTotalBytes, 16<<30)
		bt.Is(t, "temperature", s.TemperatureCelsius, 51.5)
		bt.Is(t, "power", s.PowerWatts, 122.5)
		bt.Is(t, "limit", s.PowerLimitWatts, 300)
		bt.Is(t, "fan", s.FanPercent, 40)
		bt.Is(t, "clock", s.ClockMHz, 1412)
		bt.Is(t, "cores", s.Cores, 104*64)
		bt.Equal(t, "target", s.ComputeCapability, "gfx90a")
		for name, want := range map[string]float64{
			"memory_clock_mhz": 96, "memory_utilization_percent": 7, "temperature_junction_celsius": 63, "fan1_rpm": 1250,
			"gtt_used_bytes": mib, "pcie_generation": 4, "pcie_width": 16, "ecc_corrected": 3,
		} {
			bt.Equal(t, name, s.Extra[name], want)
		}

		tree.Remove(dir + "/hwmon")
		tree.Write(dir, bt.Files{"hwmon/hwmon4/power1_input": "9000000", "gpu_busy_percent": "65535", "ras/umc_err_count": "ue: 1\nce: 3"})
		time.Sleep(errorCountInterval)
		s = read("hip:0")
		bt.Is(t, "clock from the table", s.ClockMHz, 1400)
		bt.Is(t, "power of newer cards", s.PowerWatts, 9)
		bt.Unknown(t, "a marker for a load", s.UtilizationPercent)
		bt.Equal(t, "health", s.Health, devices.HealthDegraded)

		tree.Write(dir, bt.Files{"power/runtime_status": "suspended"})
		s = read("hip:0")
		bt.Equal(t, "health", s.Health, devices.HealthAsleep)
		bt.Is(t, "total while asleep", s.MemoryTotalBytes, 16<<30)

		tree.Remove(dir)
		bt.Equal(t, "health", read("hip:0").Health, devices.HealthLost)
	})
}

func TestACardWithAlmostNoFilesIsStillListed(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Card(1, first, "1002:fffe", "radeon", nil)
		s := bt.Reader(t, newBackend())("hip:0")
		bt.Equal(t, "name", s.Name, "AMD 1002:fffe")
		bt.Equal(t, "chosen on its locks alone", s.NoLoadReading && s.NoMemoryReading, true)
		bt.Unknown(t, "load", s.UtilizationPercent)
		bt.Unknown(t, "total", s.MemoryTotalBytes)
	})
}

func TestAnAPUHasVRAMAndGTT(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Write(tree.Radeon(0, first), bt.Files{"hwmon/hwmon4/in1_input": "700", "mem_info_vram_total": "536870912"})
		tree.Client(7, 3, 0, first, 1, "drm-memory-vram:\t1024 KiB\ndrm-memory-gtt:\t2 MiB\ndrm-memory-cpu:\t8 MiB")
		s := bt.Reader(t, newBackend())("hip:0")
		bt.Equal(t, "shared", s.SharedMemory, true)
		bt.Is(t, "total", s.MemoryTotalBytes, 8<<30+512*mib)
		bt.Is(t, "used", s.MemoryUsedBytes, 257*mib)
		bt.Is(t, "the process's", s.Processes[0].MemoryBytes, 3*mib)
	})
}

func TestNumbersFollowKFD(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		var gpus []bt.Node
		for i := range 11 { // node 10 comes after node 9
			tree.Radeon(i, fmt.Sprintf("0000:%02x:00.0", 0xe0-i))
			gpus = append(gpus, bt.Node{Bus: 0xe0 - i, Render: i})
		}
		tree.Topology(gpus...)
		tree.Card(11, first, "1002:6818", "radeon", nil)
		infos := bt.Probe(t, newBackend())
		for i := range gpus {
			bt.Equal(t, infos[i].ID, infos[i].PCIAddress, fmt.Sprintf("0000:%02x:00.0", 0xe0-i))
		}
		bt.Equal(t, "the card that KFD lacks", bt.Layout(infos[11:]), "hip:11="+first)
		bt.Equal(t, "hidden", strings.HasPrefix(infos[11].Properties[mask.PropertyHiddenBy], "ROCm"), true)
	})
}

func TestAHiddenCardKeepsItsNumber(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		twoCards(tree)
		tree.Remove("dev/dri/renderD128")
		infos := bt.Probe(t, newBackend())
		bt.Equal(t, "in a container", bt.Layout(infos), "hip:0=GPU-f000000000000001 hip:1="+first)
		bt.Equal(t, "hip:0", infos[0].Properties[mask.PropertyHiddenBy], "the lack of /dev/dri/renderD128")
		bt.Equal(t, "hip:1", infos[1].Properties[mask.PropertyHiddenBy], "")

		tree.Write(nodes+"1", bt.Files{"gpu_id": "", "properties": ""}) // EPERM
		infos = bt.Probe(t, newBackend())
		bt.Equal(t, "under a cgroup", bt.Layout(infos), "hip:0=0000:63:00.0 hip:1="+first)
		bt.Equal(t, "hip:0", infos[0].Properties[mask.PropertyHiddenBy], "the device cgroup")
	})
}

func TestPartitionsAreRowsWithTheirOwnKeysAndMemory(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Radeon(0, first)
		tree.Radeon(2, "0000:05:00.0")
		tree.Write("dev/dri", bt.Files{"renderD129": ""})
		tree.Topology(bt.Node{Bus: 3, UniqueID: 9}, bt.Node{Bus: 3, Partition: 1, Render: 1, UniqueID: 9}, bt.Node{Bus: 5, Render: 2})
		tree.Write(nodes+"2", bt.Files{"io_links/0/properties": "type 11\nnode_to 3"})
		tree.Write(nodes+"3", bt.Files{"io_links/0/properties": "type 11\nnode_to 2"})
		tree.Write("sys/class/kfd/kfd/proc/50", bt.Files{"vram_1001": "0", "vram_1002": "4096"})
		bt.Contract(t, newBackend)

		b := newBackend()
		infos := bt.Probe(t, b)
		bt.Equal(t, "keys", bt.Layout(infos), "hip:0=GPU-0000000000000009 hip:1=0000:03:00.1 hip:2=0000:05:00.0")
		idle, busy := bt.Sample(t, b, infos[0]), bt.Sample(t, b, infos[1])
		bt.Is(t, "hip:0", idle.MemoryUsedBytes, 0)
		bt.Is(t, "hip:1", busy.MemoryUsedBytes, 4096)
		bt.Equal(t, "processes", fmt.Sprint(len(idle.Processes), len(busy.Processes)), "0 1")
		for other, want := range map[int]string{0: "one card", 2: "XGMI"} {
			link, _ := b.(devices.Linker).Link(t.Context(), infos[1], infos[other])
			bt.Equal(t, "link", link.Via, want)
		}
	})
}

func TestProcessesComeFromFdinfoAndKFD(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Remove(tree.Radeon(0, first) + "/gpu_busy_percent")
		tree.Topology(bt.Node{Bus: 3})
		desktop := func(ns int) {
			lines := fmt.Sprintf("drm-engine-gfx:\t%d ns\ndrm-memory-vram:\t9 MiB\ndrm-resident-vram:\t8 MiB\ndrm-memory-gtt:\t1 MiB", ns)
			tree.Client(10, 3, 0, first, 1, lines)
			tree.Client(10, 4, 0, first, 1, lines)
			tree.Client(11, 3, 0, first, 1, lines)
		}
		desktop(1e9)
		tree.Client(20, 3, 0, first, 2, "drm-memory-vram:\t4 KiB")
		tree.Client(30, 3, 0, first, 3, "drm-memory-vram:\t4 KiB")
		tree.Write("sys/class/kfd/kfd/proc", bt.Files{
			"20/vram_1001": "2147483648",
			"30/vram_1001": "0",                              // runs on another card
			"40/vram_1001": "0", "40/queues/0/gpuid": "1001", // another user's
		})
		read := bt.Reader(t, newBackend())
		bt.Equal(t, "wants a second sample", read("hip:0").NeedsSecond, true)
		time.Sleep(time.Second)
		desktop(1.3e9)
		s := read("hip:0")
		bt.Is(t, "load", s.UtilizationPercent, 30)
		if len(s.Processes) != 3 {
			t.Fatalf("processes: %+v", s.Processes)
		}
		drawing, job, foreign := s.Processes[0], s.Processes[1], s.Processes[2]
		bt.Equal(t, "who", fmt.Sprint(drawing.PID, drawing.Graphics, job.PID, job.Graphics, foreign.PID), "10 true 20 false 40")
		bt.Is(t, "the desktop's load", drawing.UtilizationPercent, 30)
		bt.Is(t, "the desktop's memory", drawing.MemoryBytes, 8*mib)
		bt.Is(t, "the job's memory", job.MemoryBytes, 2<<30)
		bt.Unknown(t, "the job's load, which bypasses the counters", job.UtilizationPercent)
	})
}

func TestAbsenceHasAReason(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		expect := func(want string) {
			t.Helper()
			if _, err := newBackend().Probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
		expect("the amdgpu module is not loaded")
		tree.Write("sys/module/amdgpu", bt.Files{"refcnt": "0"})
		expect("though amdgpu is loaded")
		tree.Write("sys/class/misc/dxg", bt.Files{"dev": "10:127"})
		expect("WSL2")
		tree.Link("sys/bus/pci/drivers/vfio-pci/"+first, tree.PCI(first, "1002:744c", "vfio-pci", bt.Files{"class": "0x030000"}))
		expect(first + " is bound to vfio-pci")
	})
}
