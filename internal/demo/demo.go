// Package demo is a back end of eight simulated GPUs, with jobs, locks and a queue. Its readings
// are a function of the wall clock, so that every devtop on a machine sees the same ones.
package demo

import (
	"context"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	gpuCount        = 8
	gpusPerNode     = 4
	totalBytes      = 81559 * units.MiB
	reservedBytes   = 480 * units.MiB
	multiprocessors = 132
	cores           = 128 * multiprocessors
	limitWatts      = 700
	maxClockMHz     = 1980
)

type backend struct {
	now func() time.Time
	// sweeps, if set, says whether the sweep has its GPUs.
	sweeps func() bool
}

// Backend returns the simulated GPUs without the [Sweep]. cuda:1, 2, 3 and 6 are free.
func Backend() devices.Backend { return backend{now: time.Now} }

func gpuID(i int) string  { return fmt.Sprint("cuda:", i) }
func gpuKey(i int) string { return fmt.Sprintf("GPU-de%d0de%d0-0000-4000-8000-%012d", i, i, i) }

func (backend) Probe(context.Context) ([]devices.Info, error) {
	infos := make([]devices.Info, gpuCount)
	for i := range infos {
		node := i / gpusPerNode
		infos[i] = devices.Info{
			ID: gpuID(i), Key: gpuKey(i),
			Name: "SIMULATED H100 80GB", PCIAddress: fmt.Sprintf("0000:%02x:00.0", 0x18+0x1c*i),
			Driver: "SIMULATED", ComputeCapability: "9.0", Cores: devices.Known(cores),
			NUMANode: devices.Known(node), CPUAffinity: fmt.Sprintf("%d-%d", 32*node, 32*node+31),
			Properties: map[string]string{"architecture": "Hopper", "pcie_max_generation": "5", "pcie_max_width": "16"},
		}
	}
	return infos, nil
}

func (b backend) Sample(_ context.Context, device devices.Info, detail devices.Detail) (devices.Sample, error) {
	return b.sample(device, detail), nil
}

func (b backend) sample(device devices.Info, detail devices.Detail) devices.Sample {
	index, now := device.Device().Index(), b.now()
	s := devices.Sample{Info: device, Health: devices.HealthOK, Processes: []devices.Process{}}
	var load, active, warmth float64
	used := uint64(units.MiB)
	for _, r := range b.ranksOn(index) {
		p := r.process(now)
		s.Processes = append(s.Processes, p)
		load, used = p.UtilizationPercent.Or(0), used+p.MemoryBytes.Or(0)
		active, warmth = math.Round(r.filled*load), r.filled*r.recentLoad(now)
	}
	s.UtilizationPercent = devices.Known(load)
	s.MemoryUsedBytes, s.MemoryTotalBytes = devices.Known(used), devices.Known[uint64](totalBytes)
	s.MemoryFreeBytes = devices.Known(totalBytes - reservedBytes - used)
	s.TemperatureCelsius = devices.Known(math.Round(29 + float64(index*3%5) + 0.46*warmth))
	s.PowerWatts, s.PowerLimitWatts = devices.Known(math.Round(68+float64(index*5%7)+6.6*active)), devices.Known[float64](limitWatts)
	s.FanPercent = devices.Known(math.Round(25 + warmth/2))
	s.ClockMHz = devices.Known[float64](maxClockMHz)
	s.Labels = map[string]string{"compute_mode": "default", "mig_mode": "disabled", "pstate": "P0", "throttle_reasons": "none"}
	if len(s.Processes) == 0 {
		s.ClockMHz, s.Labels["pstate"] = devices.Known(345.0), "P8"
	} else if active >= 90 {
		s.ClockMHz, s.Labels["throttle_reasons"] = devices.Known(1875.0), "power cap"
	}
	s.Extra = map[string]float64{
		"sm_active_percent": active, "sm_occupancy_percent": math.Round(0.3 * active),
		"tensor_active_percent": math.Round(0.62 * active), "dram_active_percent": math.Round(0.42 * active),
	}
	if detail >= devices.Full {
		maps.Copy(s.Extra, map[string]float64{
			"memory_activity_percent": math.Round(0.55 * active), "memory_reserved_bytes": reservedBytes,
			"encoder_percent": 0, "decoder_percent": 0, "memory_clock_mhz": 2619, "max_clock_mhz": maxClockMHz,
			"pcie_generation": 5, "pcie_width": 16, "nvlink_links": 12, "ecc_corrected_errors": 0, "ecc_uncorrected_errors": 0,
			"slowdown_temperature_celsius": 89,
		})
	}
	if detail >= devices.Slow {
		s.Extra["pcie_tx_bytes_per_second"], s.Extra["pcie_rx_bytes_per_second"] = load*6*units.MiB, load*41*units.MiB
	}
	return s
}

// Link bridges neighbours in pairs, and puts half of the GPUs on each NUMA node.
func (backend) Link(_ context.Context, from, to devices.Info) (devices.Link, error) {
	switch a, b := from.Device().Index(), to.Device().Index(); {
	case a/2 == b/2:
		return devices.Link{To: to.ID, Via: "NVLink x12"}, nil
	case a/gpusPerNode == b/gpusPerNode:
		return devices.Link{To: to.ID, Via: "one NUMA node", Distance: 40}, nil
	}
	return devices.Link{To: to.ID, Via: "across NUMA nodes", Distance: 50}, nil
}

func (backend) Attributes(context.Context, devices.Info) (map[string]int64, error) {
	return map[string]int64{
		"multiprocessors": multiprocessors, "cuda_cores": cores, "warp_size": 32, "max_threads_per_block": 1024,
		"max_threads_per_multiprocessor": 2048, "registers_per_block": 65536, "l2_cache_bytes": 50 * units.MiB,
		"shared_memory_per_block_bytes": 48 * units.KiB, "shared_memory_per_multiprocessor_bytes": 228 * units.KiB,
	}, nil
}

func (backend) Close() error { return nil }
