package accel

import (
	"fmt"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/pci"
)

type tpuModel struct {
	name string
	gib  uint64 // of a whole chip
}

// tpuModels is a closed list, since Google's virtual NICs and disks have the same vendor.
var (
	tpuModels = map[uint16]tpuModel{
		0x005e: {"v4", 32}, 0x0062: {"v5p", 95}, 0x0063: {"v5e", 16}, 0x006f: {"v6e", 32}, 0x0076: {"7x", 192},
	}
	earlyTPUBySubsystem = map[uint64]tpuModel{0x004e: {"v2", 16}, 0x004f: {"v3", 32}}
)

const earlyTPU = 0x0027

func tpu(f function) *accelerator {
	model, found := tpuModels[f.ID]
	if f.ID == earlyTPU {
		subsystem, _ := f.Uint("subsystem_device")
		model, found = earlyTPUBySubsystem[subsystem]
	}
	if !found {
		return nil
	}
	a := f.accelerator(devices.XLA, "Google", "TPU "+model.name)
	a.total, a.exclusive = devices.Known(model.gib<<30), true
	if _, a.number = f.member("accel"); a.number.Or(-1) >= 0 {
		a.nodes = []string{fmt.Sprint("/dev/accel", a.number.Or(0))}
	} else if group := pci.Target(f.Sub("iommu_group")); group != "" {
		a.nodes = []string{"/dev/vfio/" + group}
	}
	return a
}

// sameChip reports whether two TPUs are functions of one PCI device, as the halves of a 7x are.
func sameChip(a, b *accelerator) bool {
	first, _, _ := strings.Cut(a.Address, ".")
	second, _, _ := strings.Cut(b.Address, ".")
	return first == second
}
