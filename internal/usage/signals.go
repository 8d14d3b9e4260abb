package usage

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// signal is a number that the rules look at.
type signal int

// Shares and loads run from 0 to 100.
const (
	load    signal = iota
	busy           // 100 while there is work, else 0
	desktop        // 100 while its only load is some drawing
	smActive
	tensorActive
	fp64Active
	dramActive // the counter, else estimated from memory activity
	powerShare // of the cap
	trueLoad
	pcieRate  // bytes a second, in the busier direction
	linkRate  // bytes a second that the link can carry now; read under load
	linkShare // of what the link can carry at best; read under load
	slowed    // 100 while heat or the power supply holds the clock down; read under load

	rankCPU // the busiest rank's own process
	treeCPU // the device's ranks and their workers
	jobCPU
	quota // cores
	activeWorkers
	busyWorkers
	blocked
	readRate
	far // 100 while no rank may use a CPU near the device
	hostCPU
	idleCores
	signals // how many there are
)

const (
	// Drivers report a percent or two for a desktop, or for being asked.
	busyLoad = 3
	// Links and clocks slow down to save power, so they are judged only from this load up.
	heavyLoad = 50
	// NVML's memory activity is the time in which memory was in use. On H100s this much of it is bandwidth.
	dramPerMemoryActivity = 0.77
	// No job runs in less memory than this, while a driver or a desktop may hold as much.
	occupiedBytes = 1 << 30
)

// moment is one device's signals in one snapshot.
type moment [signals]devices.Reading[float64]

func shareOfCap(d *devices.Sample) devices.Reading[float64] {
	watts, limit := d.PowerWatts.Or(0), d.PowerLimitWatts.Or(0)
	return devices.KnownIf(min(100*watts/limit, 100), watts > 0 && limit > 0)
}

func extra(d *devices.Sample, name string) devices.Reading[float64] {
	value, found := d.Extra[name]
	return devices.KnownIf(value, found)
}

func isKnown[T any](r devices.Reading[T]) bool {
	_, known := r.Get()
	return known
}

func share(yes bool) devices.Reading[float64] {
	if yes {
		return devices.Known(100.0)
	}
	return devices.Known(0.0)
}

// isOld reports whether a sample only repeats earlier readings.
func isOld(d *devices.Sample) bool {
	return d.Health == devices.HealthStale || d.Health == devices.HealthLost
}

// Occupied reports whether something computes on the device or holds memory there.
func Occupied(d *devices.Sample) bool {
	var drawn uint64
	for i := range d.Processes {
		if !d.Processes[i].Graphics {
			return true
		}
		drawn += d.Processes[i].MemoryBytes.Or(0)
	}
	return !d.SharedMemory && !d.ForeignMemory && d.MemoryUsedBytes.Or(0) >= drawn+occupiedBytes
}

func (m *moment) readDevice(d *devices.Sample) {
	m[load], m[powerShare] = d.UtilizationPercent, shareOfCap(d)
	m[smActive], m[tensorActive], m[fp64Active] = extra(d, "sm_active_percent"), extra(d, "tensor_active_percent"), extra(d, "fp64_active_percent")
	m[trueLoad], _ = d.TrueLoad()
	if m[dramActive] = extra(d, "dram_active_percent"); !isKnown(m[dramActive]) {
		activity, found := d.Extra["memory_activity_percent"]
		m[dramActive] = devices.KnownIf(activity*dramPerMemoryActivity, found)
	}
	sent, hasSent := d.Extra["pcie_tx_bytes_per_second"]
	received, hasReceived := d.Extra["pcie_rx_bytes_per_second"]
	m[pcieRate] = devices.KnownIf(max(sent, received), hasSent || hasReceived)

	if d.Health == devices.HealthAsleep {
		m[load] = devices.Known(0.0)
	}
	level := m[load].Or(m[smActive].Or(math.NaN())) // a MIG instance may have only the counter
	onlyDraws := len(d.Processes) > 0 && !Occupied(d) && m[load].Or(100) < heavyLoad
	if m[desktop] = share(onlyDraws); known(level) {
		m[busy] = share(level >= busyLoad && !onlyDraws)
	}
	if level >= heavyLoad {
		m.readLink(d)
		if reasons, found := d.Labels["throttle_reasons"]; found {
			m[slowed] = share(slices.ContainsFunc(harmfulThrottles, func(word string) bool { return strings.Contains(reasons, word) }))
		}
	}
}

// The power cap is not among them: a well used GPU sits at it.
var harmfulThrottles = []string{"thermal", "temperature", "slowdown", "brake"}

func (m *moment) readLink(d *devices.Sample) {
	now := pcieCapacity(d.Extra["pcie_generation"], d.Extra["pcie_width"])
	if now == 0 {
		return
	}
	limit := func(name string) float64 {
		stated, _ := strconv.ParseFloat(d.Properties[name], 64) // 0 if it is missing
		return max(stated, d.Extra[name])
	}
	best := pcieCapacity(limit("pcie_max_generation"), limit("pcie_max_width"))
	m[linkRate], m[linkShare] = devices.Known(now), devices.KnownIf(100*now/best, best > 0)
}

// pcieCapacity returns the bytes a second in one direction, or 0.
func pcieCapacity(generation, width float64) float64 {
	perLane := [...]float64{1: 250e6, 500e6, 985e6, 1969e6, 3938e6, 7563e6}
	if generation < 0 || generation >= float64(len(perLane)) || width < 0 {
		return 0
	}
	return perLane[int(generation)] * width
}

func (m *moment) readHost(cpu *devices.Sample) {
	m[hostCPU] = cpu.UtilizationPercent
	if percent, known := cpu.UtilizationPercent.Get(); known && cpu.Cores.Or(0) > 0 {
		m[idleCores] = devices.Known(float64(cpu.Cores.Or(0)) * (100 - percent) / 100)
	}
}

func (m *moment) readJob(d *devices.Sample, job *devices.Job) {
	m[jobCPU], m[quota] = job.Tree.CPUPercent, job.CPUQuota
	sum := func(s signal, r devices.Reading[float64]) { m[s] = AddKnown(m[s], r) }
	for i := range job.Ranks {
		rank := &job.Ranks[i]
		if !slices.Contains(rank.Devices, d.ID) {
			continue
		}
		sum(treeCPU, rank.Tree.CPUPercent)
		sum(blocked, rank.Tree.BlockedPercent)
		sum(readRate, rank.Tree.ReadBytesPerSecond)
		sum(activeWorkers, devices.Known(float64(rank.ActiveWorkers)))
		sum(busyWorkers, devices.Known(float64(rank.BusyWorkers)))
		if rank.CPUAffinity != "" && d.CPUAffinity != "" && m[far].Or(100) > 0 { // one rank nearby is enough
			allowed, near := sysfs.ParseCPUs(rank.CPUAffinity), sysfs.ParseCPUs(d.CPUAffinity)
			m[far] = share(len(allowed) > 0 && len(near) > 0 && !slices.ContainsFunc(allowed, func(cpu int) bool { return slices.Contains(near, cpu) }))
		}
		for j := range d.Processes {
			if percent, known := d.Processes[j].CPUPercent.Get(); known && d.Processes[j].PID == rank.PID {
				m[rankCPU] = devices.Known(max(percent, m[rankCPU].Or(0)))
			}
		}
	}
}
