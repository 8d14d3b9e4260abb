//go:build linux && cgo

package nvidia

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// slot is a GPU as the kernel shows it, which can be read without waking it.
type slot struct {
	dir sysfs.Dir
	// sleeps marks a GPU that is powered off when idle, as in a hybrid laptop.
	sleeps bool
}

// boundSlots lists the GPUs that the nvidia module drives, in NVML's order.
func boundSlots() []slot {
	var slots []slot
	for _, dir := range sysfs.Sys("bus", "pci", "drivers", "nvidia").Glob("*:*") {
		s := slot{dir: dir, sleeps: true}
		if slept, _ := dir.Uint("power/runtime_suspended_time"); slept == 0 && !s.asleep() {
			power := sysfs.Proc("driver", "nvidia", "gpus", dir.Name()).Pairs("power", ":")
			s.sleeps = strings.HasPrefix(power["Runtime D3 status"], "Enabled")
		}
		slots = append(slots, s)
	}
	return slots
}

func (s slot) asleep() bool {
	return s.sleeps && strings.HasPrefix(s.dir.Text("power/runtime_status"), "suspend")
}

// uuid wakes the GPU for a moment, and waits for that.
func (s slot) uuid() string {
	return sysfs.ParsePairs(sysfs.Proc("driver", "nvidia", "gpus", s.dir.Name()).Fact("information"), ":")["GPU UUID"]
}

// underWSL reports whether Windows owns the GPUs and their memory.
func underWSL() bool { return sysfs.Dev().Has("dxg") || sysfs.Sys("class", "misc").Has("dxg") }

func hasGPUOnBus() bool {
	return slices.ContainsFunc(sysfs.Sys("bus", "pci", "devices").Glob("*"), func(dir sysfs.Dir) bool {
		return dir.Text("vendor") == "0x10de" && strings.HasPrefix(dir.Text("class"), "0x03")
	})
}

// deviceNodes returns the prefixes of the files that a GPU's processes have open. WSL2 has dxg.
func deviceNodes() []string {
	return slices.Compact([]string{"/dev/dxg", "/dev/nvidia", string(sysfs.Dev().Sub("nvidia"))})
}
