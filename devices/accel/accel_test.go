package accel

import (
	"fmt"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/naming/mask"
)

func oneOfEach(tree bt.Tree) (npu string) {
	tree.Gaudi(1, "0000:19:00.0", 6)
	tree.Write(tree.PCI("0000:00:05.0", "1ae0:0063", "vfio-pci", nil), bt.Files{"iommu_group": "-> ../groups/7"})
	tree.Write("sys/devices/pci0000:00/groups/7", bt.Files{"type": "DMA"})
	tree.PCI("0000:3b:00.0", "10ee:5004", "xclmgmt", bt.Files{"mgmt_pf": "1"})
	tree.PCI("0000:3b:00.1", "10ee:5005", "xocl", bt.Files{
		"user_pf": "1", "rom.u.0/VBNV": "xilinx_u250_shell", "xmc.u.2/xmc_fpga_temp": "44", "xmc.u.2/xmc_power": "31000000",
	})
	tree.PCI("0000:4b:00.0", "1d95:0002", "ipu", nil)
	tree.Write(tree.Class("ve/ve0", tree.PCI("0000:5b:00.0", "1bcf:001c", "ve_drv", nil)), bt.Files{
		"num_of_core": "8", "memory_size": "48", "clock_chip": "1400", "os_state": "0", "task_id_all": "70 71",
	})
	tree.Write("", bt.Files{"dev/ve0": "", "dev/veslot2": "-> ve0", "proc/71/status": "Tgid:\t70"})
	npu = tree.PCI("0000:00:0b.0", "8086:7d1d", "intel_vpu", bt.Files{"npu_busy_time_us": "1000"})
	tree.Class("accel/accel0", npu)
	return npu
}

func TestContract(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		oneOfEach(tree)
		bt.Contract(t, newBackend)
		tree.Damage(t, newBackend, "user_pf")
	})
}

func TestOtherDevicesOfTheSameVendorsAreLeftAlone(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.PCI("0000:00:03.0", "1ae0:0042", "gve", nil)
		tree.PCI("0000:00:04.0", "1ae0:001f", "nvme", nil)
		tree.PCI("0000:00:05.0", "1ae0:0027", "", bt.Files{"subsystem_device": "0x0001"})
		tree.PCI("0000:00:1f.0", "8086:7a04", "", nil)
		tree.PCI("0000:17:00.0", "10ee:5084", "sfc", nil)
		tree.Class("accel/accel0", tree.PCI("0000:c2:00.1", "1022:17f0", "amdxdna", nil))
		bt.Absent(t, newBackend())
	})
}

func TestReadingsAndOwners(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		npuDir := oneOfEach(tree)
		tree.Open(40, 3, "/dev/accel/accel1", "")
		tree.Open(40, 4, "/dev/accel/accel1", "")
		tree.Open(41, 3, "/dev/accel/accel10", "")
		tree.Open(50, 3, "/dev/vfio/7", "")
		bt.Equal(t, "devices", bt.Layout(bt.Probe(t, newBackend())),
			"hpu:1=0000:19:00.0 xla:0=0000:00:05.0 fpga:0=0000:3b:00.1 ipu:0=0000:4b:00.0 ve:2=0000:5b:00.0 privateuseone:0=0000:00:0b.0")
		read := bt.Reader(t, newBackend())
		for id, want := range map[string]string{
			"hpu:1": "Habana Gaudi2 [40]", "xla:0": "Google TPU v5e [50]", "fpga:0": "xilinx_u250_shell []",
			"ve:2": "NEC Vector Engine [70]", "privateuseone:0": "Intel Meteor Lake NPU []",
		} {
			s, pids := read(id), []int{}
			for _, p := range s.Processes {
				pids = append(pids, p.PID)
			}
			bt.Equal(t, id, fmt.Sprint(s.Name, " ", pids), want)
		}
		gaudi := read("hpu:1")
		bt.Equal(t, "module", gaudi.Properties[mask.PropertyModule], "6")
		bt.Is(t, "Gaudi's clock", gaudi.ClockMHz, 1650)
		bt.Is(t, "Gaudi's limit", gaudi.PowerLimitWatts, 600)
		bt.Is(t, "Gaudi's temperature", gaudi.TemperatureCelsius, 36)
		bt.Unknown(t, "Gaudi's load", gaudi.UtilizationPercent)
		bt.Is(t, "the TPU's memory", read("xla:0").MemoryTotalBytes, 16<<30)
		bt.Is(t, "the FPGA's power", read("fpga:0").PowerWatts, 31)
		bt.Is(t, "the FPGA's temperature", read("fpga:0").TemperatureCelsius, 44)
		bt.Is(t, "the Vector Engine's memory", read("ve:2").MemoryTotalBytes, 48<<30)

		time.Sleep(time.Second)
		tree.Write(npuDir, bt.Files{"npu_busy_time_us": "251000"})
		bt.Is(t, "the NPU's load", read("privateuseone:0").UtilizationPercent, 25)
	})
}

func TestGaudiHealthNeighboursAndContainers(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Gaudi(0, "0000:19:00.0", 2)
		tree.Gaudi(1, "0000:1a:00.0", 3)
		tree.Write(tree.Gaudi(2, "0000:1b:00.0", 0), bt.Files{"status": "in reset"})
		tree.Write(tree.Gaudi(3, "0000:1c:00.0", 0), bt.Files{"module_id": ""})
		tree.Remove("dev/accel/accel1")
		b := newBackend()
		infos := bt.Probe(t, b)
		bt.Equal(t, "health", bt.Sample(t, b, infos[2]).Health, devices.HealthDegraded)
		bt.Equal(t, "hidden", infos[0].Properties[mask.PropertyHiddenBy]+infos[1].Properties[mask.PropertyHiddenBy], "the lack of /dev/accel/accel1")
		bt.Equal(t, "with no module", infos[3].Properties[mask.PropertyHiddenBy], "its unreadable module id")
		pair, _ := b.(devices.Linker).Link(t.Context(), infos[0], infos[1])
		four, _ := b.(devices.Linker).Link(t.Context(), infos[0], infos[2])
		bt.Equal(t, "a pair is closer than a four", pair.Distance < four.Distance, true)
	})
}

func TestATPUChipIsOneRow(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		for _, address := range []string{"0000:00:04.0", "0000:00:04.1", "0000:00:05.0", "0000:00:05.1"} {
			tree.PCI(address, "1ae0:0076", "vfio-pci", nil)
		}
		bt.Equal(t, "chips", bt.Layout(bt.Probe(t, newBackend())), "xla:0=0000:00:04.0 xla:1=0000:00:05.0")
	})
}
