// Package apple registers the back end for the GPU of an Apple Silicon Mac, mps. It reads the
// I/O Registry through ioreg, which needs no sudo.
package apple

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"

	"github.com/shirou/gopsutil/v3/mem"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

func init() {
	devices.Register("apple", func() devices.Backend {
		return &backend{platform: runtime.GOOS + "/" + runtime.GOARCH, ioreg: "/usr/sbin/ioreg"}
	})
}

// computePercent is the least load that is taken for a compute job.
const computePercent = 10

type backend struct {
	platform string
	ioreg    string
	gpuTime  map[int]fill.Counter
}

func (b *backend) Probe(context.Context) ([]devices.Info, error) {
	if b.platform != "darwin/arm64" {
		return nil, fmt.Errorf("%w: this is %s, not an Apple Silicon Mac", devices.ErrAbsent, b.platform)
	}
	return []devices.Info{{ID: "mps", Key: "mps", Name: "Apple GPU", SharedMemory: true}}, nil
}

func (b *backend) Sample(ctx context.Context, info devices.Info, _ devices.Detail) (devices.Sample, error) {
	listing, err := exec.CommandContext(ctx, b.ioreg, "-r", "-l", "-w", "0", "-c", "IOAccelerator").Output()
	if err != nil {
		return devices.Sample{}, fmt.Errorf("running %s: %w", b.ioreg, err)
	}
	gpu, clients := parseRegistry(string(listing))
	statistics := gpu["PerformanceStatistics"]
	s := devices.Sample{Info: info}
	s.Name, s.Driver = cmp.Or(gpu.text("model"), info.Name), gpu.text("IOSourceVersion")
	if cores, ok := number(gpu["gpu-core-count"]).Get(); ok {
		s.Cores = devices.Known(int(cores))
	}
	s.UtilizationPercent = percent(statistics, "Device Utilization %")
	s.MemoryUsedBytes = member(statistics, "In use system memory")
	if host, err := mem.VirtualMemoryWithContext(ctx); err == nil && host.Total > 0 {
		s.MemoryTotalBytes, s.MemoryFreeBytes = devices.Known(host.Total), devices.Known(host.Available)
	}
	// A virtual machine's GPU keeps no statistics.
	s.NoLoadReading, s.NoMemoryReading = statistics == "", statistics == ""
	fill.Extra(&s, "renderer_percent", percent(statistics, "Renderer Utilization %"))
	fill.Extra(&s, "tiler_percent", percent(statistics, "Tiler Utilization %"))
	fill.Extra(&s, "memory_allocated_bytes", member(statistics, "Alloc system memory"))
	b.readProcesses(&s, clients)
	return s, nil
}

// readProcesses lists those that have used the GPU. Many more just hold it open.
func (b *backend) readProcesses(s *devices.Sample, clients []object) {
	nanoseconds, names := map[int]uint64{}, map[int]string{}
	for _, client := range clients {
		pid, name, ok := client.creator()
		if !ok {
			continue
		}
		if s.Processes == nil {
			s.Processes = []devices.Process{}
		}
		if used := sumMembers(client["AppUsage"], "accumulatedGPUTime"); used > 0 {
			nanoseconds[pid], names[pid] = nanoseconds[pid]+used, name
		}
	}
	// Every desktop app is a Metal client, and the registry does not say which ones compute.
	// Load beyond the renderer's and the tiler's shows that some do: the busy ones.
	computeLoad := s.UtilizationPercent.Or(0) - max(s.Extra["renderer_percent"], s.Extra["tiler_percent"])
	counters := map[int]fill.Counter{}
	for _, pid := range slices.Sorted(maps.Keys(nanoseconds)) {
		counter := b.gpuTime[pid]
		perSecond, measured := counter.Update(nanoseconds[pid], true)
		counters[pid] = counter
		load := devices.KnownIf(fill.PercentOf(perSecond/1e9), measured)
		computes := computeLoad >= computePercent && load.Or(computePercent) >= computePercent && names[pid] != "WindowServer"
		s.Processes = append(s.Processes, devices.Process{PID: pid, Graphics: !computes, UtilizationPercent: load})
	}
	s.NeedsSecond = len(b.gpuTime) == 0 && len(counters) > 0
	b.gpuTime = counters
}

func (*backend) Close() error { return nil }
