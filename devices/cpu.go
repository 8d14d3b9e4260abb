package devices

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/load"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/devtop/devtop/internal/host/cgroup"
	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	cpuID = "cpu"
	// Limits and, without cpufreq, the clock are costly to read and rarely change.
	cpuFactsLifetime = 30 * time.Second
)

// cpuBackend keeps its own baseline of CPU times, since gopsutil's is shared by the whole process.
type cpuBackend struct {
	info      Info
	sensors   cpuSensors
	limits    cgroup.Limits
	factsRead time.Time

	clock, temperature Reading[float64]
	averages           *load.AvgStat // nil if unknown
	sensorsRead        time.Time

	times    []cpu.TimesStat
	timesAt  time.Time
	total    Reading[float64]
	eachCore []Reading[float64]
}

func (*cpuBackend) Probe(context.Context) ([]Info, error) {
	return []Info{{ID: cpuID, Key: cpuID, Name: "CPU"}}, nil
}

func (*cpuBackend) Close() error { return nil }

func (b *cpuBackend) Sample(ctx context.Context, device Info, _ Detail) (Sample, error) {
	b.sensorsRead = time.Time{}
	return b.SampleOverview(ctx, device)
}

func (b *cpuBackend) SampleOverview(ctx context.Context, _ Info) (Sample, error) {
	first := b.timesAt.IsZero()
	b.measureLoad(ctx)
	if time.Since(b.factsRead) > cpuFactsLifetime {
		model, sensors := describeCPU(ctx)
		b.sensors = sensors
		b.limits = cgroup.Read()
		b.factsRead = time.Now()
		b.info = Info{
			ID: cpuID, Key: cpuID, Name: cmp.Or(model, runtime.GOARCH+" CPU"), Cores: Known(cmp.Or(len(b.times), runtime.NumCPU())),
			Properties: map[string]string{"architecture": runtime.GOARCH, "usable_threads": strconv.Itoa(allowedThreads(b.limits))},
		}
		if numbers, gaps := coreNumbers(b.times); gaps {
			b.info.Properties["core_numbers"] = numbers
		}
	}
	if time.Since(b.sensorsRead) > overviewAge {
		b.clock = b.sensors.megahertz()
		b.temperature = b.sensors.temperature()
		b.sensorsRead = time.Now()
		b.averages, _ = load.AvgWithContext(ctx) // nil on failure
	}
	s := Sample{
		Info: b.info, UtilizationPercent: b.total, CorePercent: b.eachCore, NeedsSecond: first,
		ClockMHz: b.clock, TemperatureCelsius: b.temperature, Extra: map[string]float64{},
	}
	readMemory(ctx, &s)
	if average := b.averages; average != nil {
		s.Extra["load_1m"], s.Extra["load_5m"], s.Extra["load_15m"] = average.Load1, average.Load5, average.Load15
	}
	if b.limits.CPUs > 0 {
		s.Extra["cgroup_cpus"] = b.limits.CPUs
	}
	if b.limits.MemoryBytes > 0 {
		s.Extra["cgroup_memory_limit_bytes"] = float64(b.limits.MemoryBytes)
	}
	if used, ok := b.limits.MemoryUsed(); ok {
		s.Extra["cgroup_memory_used_bytes"] = float64(used)
	}
	return s, nil
}

// readMemory counts as used what is not available, as psutil does and gopsutil does not.
func readMemory(ctx context.Context, s *Sample) {
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil || memory.Total == 0 {
		return
	}
	available := min(memory.Available, memory.Total)
	// Under lxcfs the total is a container's, while the cache is the host's and may exceed it.
	if cache := shrinkableZFSCache(); cache <= memory.Total-available {
		available += cache
	}
	s.MemoryTotalBytes = Known(memory.Total)
	s.MemoryUsedBytes = Known(memory.Total - available)
	s.MemoryFreeBytes = Known(available)

	swapTotal, swapFree := memory.SwapTotal, memory.SwapFree
	if runtime.GOOS != "linux" {
		swap, err := mem.SwapMemoryWithContext(ctx)
		if err != nil {
			return
		}
		swapTotal, swapFree = swap.Total, swap.Free
	}
	swapUsed := swapTotal - min(swapFree, swapTotal)
	s.Extra["swap_total_bytes"], s.Extra["swap_used_bytes"] = float64(swapTotal), float64(swapUsed)
	s.Extra["swap_percent"] = percent(float64(swapUsed), float64(swapTotal)).Or(0) // no swap is none used
}

// shrinkableZFSCache returns what ZFS gives back on demand, which the kernel counts as used.
func shrinkableZFSCache() uint64 {
	stats := sysfs.ParsePairs(sysfs.Proc().Fact("spl/kstat/zfs/arcstats"), " ")
	figure := func(name string) uint64 { // a line is "name type figure"
		n, _ := strconv.ParseUint(stats[name][strings.LastIndexByte(stats[name], ' ')+1:], 10, 64)
		return n
	}
	return figure("size") - min(figure("size"), figure("c_min"))
}

// coreNumbers lists the kernel's numbers of the cores, and reports whether offline ones leave gaps.
func coreNumbers(times []cpu.TimesStat) (list string, gaps bool) {
	numbers := make([]string, len(times))
	for i, core := range times {
		numbers[i] = strings.TrimPrefix(core.CPU, "cpu")
		gaps = gaps || numbers[i] != strconv.Itoa(i)
	}
	return strings.Join(numbers, ","), gaps
}

func (b *cpuBackend) measureLoad(ctx context.Context) {
	// Times move in 10 ms ticks, so a shorter window would only give noise.
	if time.Since(b.timesAt) < rateWindow/2 {
		return
	}
	times, err := cpu.TimesWithContext(ctx, true)
	before := b.times
	b.times = times
	b.timesAt = time.Now()
	b.total = Reading[float64]{}
	b.eachCore = make([]Reading[float64], len(times))
	if err != nil || !slices.EqualFunc(before, times, func(a, b cpu.TimesStat) bool { return a.CPU == b.CPU }) {
		b.factsRead = time.Time{} // cores have come or gone
		return
	}
	var allBusy, allElapsed float64
	for i := range times {
		busyBefore, idleBefore := busyAndIdle(before[i])
		busyNow, idleNow := busyAndIdle(times[i])
		busy, idle := max(busyNow-busyBefore, 0), max(idleNow-idleBefore, 0)
		b.eachCore[i] = percent(busy, busy+idle)
		allBusy, allElapsed = allBusy+busy, allElapsed+busy+idle
	}
	b.total = percent(allBusy, allElapsed)
}

// busyAndIdle leaves out guest time, which the kernel also counts as user time.
func busyAndIdle(t cpu.TimesStat) (busy, idle float64) {
	return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal, t.Idle + t.Iowait
}

func percent(part, whole float64) Reading[float64] {
	return KnownIf(roundToTenth(100*part/whole), whole > 0)
}

func roundToTenth(x float64) float64 { return math.Round(x*10) / 10 }
