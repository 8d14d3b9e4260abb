package accel

import (
	"fmt"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

var npuModels = map[uint16]string{0x7d1d: "Meteor Lake NPU", 0xad1d: "Arrow Lake NPU", 0x643e: "Lunar Lake NPU", 0xb03e: "Panther Lake NPU"}

func npu(f function) *accelerator {
	if npuModels[f.ID] == "" && f.Driver != "intel_vpu" {
		return nil
	}
	a := f.accelerator(devices.PrivateUse1, "Intel", npuModels[f.ID])
	a.info.SharedMemory = true
	a.info.NoLoadReading, a.info.NoMemoryReading = !f.Has("npu_busy_time_us"), !f.Has("npu_memory_utilization")
	if member, number := f.member("accel"); member != "" {
		a.nodes = []string{fmt.Sprint("/dev/accel/accel", number.Or(0))}
	}
	var busy fill.Counter
	a.read = func(s *devices.Sample, _ devices.Detail) {
		microseconds, measured := busy.Update(f.Uint("npu_busy_time_us"))
		s.UtilizationPercent, s.NeedsSecond = devices.KnownIf(fill.PercentOf(microseconds/1e6), measured), busy.Pending()
		s.MemoryUsedBytes = devices.KnownIf(f.Uint("npu_memory_utilization"))
		s.ClockMHz = devices.KnownIf(f.Scaled("npu_current_frequency_mhz", 1))
	}
	return a
}
