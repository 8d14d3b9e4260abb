package devices

import (
	"strings"
	"time"
)

// Info is what does not change about a device.
type Info struct {
	// ID is the machine's own name for it: "cpu", "cuda:1", or "cuda:1/0" for a MIG instance.
	ID string `json:"id"`
	// Key identifies it when numbers shift: its UUID, else its PCI address, else its ID.
	Key  string `json:"key"`
	Name string `json:"name"`
	// Backend is the registered name of the back end that found it.
	Backend string `json:"backend"`
	// Parent is the key of the GPU that a MIG instance is part of.
	Parent string `json:"parent,omitempty"`
	// PCIAddress is in the kernel's form, 0000:3b:00.0.
	PCIAddress        string       `json:"pci_address,omitempty"`
	Driver            string       `json:"driver,omitempty"`
	ComputeCapability string       `json:"compute_capability,omitempty"`
	Cores             Reading[int] `json:"cores"`
	NUMANode          Reading[int] `json:"numa_node"`
	// CPUAffinity lists the nearest CPUs, as 0-31,64-95.
	CPUAffinity string `json:"cpu_affinity,omitempty"`
	// SharedMemory says that its memory is the host's, so the two must not be added up.
	SharedMemory bool `json:"shared_memory,omitempty"`
	// Software marks a CPU implementation such as PoCL, which is never chosen automatically.
	Software bool `json:"software,omitempty"`
	// NoLoadReading and NoMemoryReading say that the device never reports its utilisation or its
	// used memory. Otherwise a missing reading is a fault, and keeps the device from being free.
	NoLoadReading   bool `json:"no_load_reading,omitempty"`
	NoMemoryReading bool `json:"no_memory_reading,omitempty"`
	// ForeignMemory says that its used memory also counts what no job holds, as under WSL2 or on a
	// GH200. Only its processes and its load then show whether it is in use.
	ForeignMemory bool `json:"foreign_memory,omitempty"`
	// Properties holds other static facts under snake_case names.
	Properties map[string]string `json:"properties,omitempty"`
}

// Device returns the device that ID names. For a MIG instance, that is its GPU.
func (i Info) Device() Device {
	name, _, _ := strings.Cut(i.ID, "/")
	d, err := Parse(name)
	if err != nil {
		return Device{kind: PrivateUse1} // a type from a later devtop, in a recording or from another host
	}
	return d
}

// Health says whether a device works.
type Health string

// The degrees of health.
const (
	HealthOK       Health = "ok"
	HealthDegraded Health = "degraded" // it answers, but has a fault that HealthNote names
	HealthAsleep   Health = "asleep"   // suspended, and left so
	HealthStale    Health = "stale"    // the driver is not answering
	HealthLost     Health = "lost"     // off the bus
)

// Sample is what a back end read from one device at one moment.
type Sample struct {
	Info
	// Health is taken as HealthOK if a back end leaves it empty.
	Health Health `json:"health"`
	// HealthNote gives the cause of ill health or of missing readings.
	HealthNote string `json:"health_note,omitempty"`
	// Slowdown names what makes the hardware slow itself down now, such as "power brake". The device
	// is then chosen last. If that lasts, the [System] makes it degraded, with this as its HealthNote.
	Slowdown string `json:"slowdown,omitempty"`

	UtilizationPercent Reading[float64] `json:"utilization_percent"`
	MemoryUsedBytes    Reading[uint64]  `json:"memory_used_bytes"`
	MemoryTotalBytes   Reading[uint64]  `json:"memory_total_bytes"`
	// MemoryFreeBytes is taken as total less used if a back end leaves it unknown.
	MemoryFreeBytes    Reading[uint64]  `json:"memory_free_bytes"`
	TemperatureCelsius Reading[float64] `json:"temperature_celsius"`
	PowerWatts         Reading[float64] `json:"power_watts"`
	PowerLimitWatts    Reading[float64] `json:"power_limit_watts"`
	FanPercent         Reading[float64] `json:"fan_percent"`
	ClockMHz           Reading[float64] `json:"clock_mhz"`
	// CorePercent is the load of each of the CPU's logical cores.
	CorePercent []Reading[float64] `json:"core_percent,omitempty"`
	// Extra holds the other numbers that were read. Names end in their unit: _percent, _bytes,
	// _bytes_per_second, _mhz, _celsius, _watts, _volts, _rpm, or nothing for a count.
	Extra map[string]float64 `json:"extra,omitempty"`
	// Labels holds the readings that are words, such as "pstate" and "throttle_reasons".
	Labels map[string]string `json:"labels,omitempty"`
	// Processes is nil when they were not or cannot be listed, and empty when there are none.
	Processes []Process `json:"processes"`

	// ReadAt is when its back end last gave readings, and ReadTook how long that took. A [System] fills them in.
	ReadAt   time.Time     `json:"-"`
	ReadTook time.Duration `json:"-"`

	// Parts holds the samples of a GPU's MIG instances. A snapshot lists them after the GPU.
	Parts []Sample `json:"-"`
	// NeedsSecond says that some readings are rates, which a later sample will have.
	NeedsSecond bool `json:"-"`
	// Nodes holds the prefixes of the device files that its processes must have open. Inside a
	// container, a PID without one is an unrelated process and stays unidentified.
	Nodes []string `json:"-"`
}

// Process is a process on a device. A back end fills in PID, Graphics, Mixed, MemoryBytes and
// UtilizationPercent; the rest comes from the host, and is empty if it has no such process.
type Process struct {
	PID int `json:"pid"`
	// Graphics marks a process that only draws, and so does not make a device in use.
	Graphics bool `json:"graphics,omitempty"`
	// Mixed marks one that both computes and draws, as browsers and terminals do. It makes a device
	// in use only with much memory or load.
	Mixed              bool             `json:"mixed,omitempty"`
	MemoryBytes        Reading[uint64]  `json:"memory_bytes"`
	UtilizationPercent Reading[float64] `json:"utilization_percent"`

	User            Reading[string]  `json:"user"`
	Command         Reading[string]  `json:"command"`
	CPUPercent      Reading[float64] `json:"cpu_percent"`
	HostMemoryBytes Reading[uint64]  `json:"host_memory_bytes"`
	Started         time.Time        `json:"started,omitzero"`
	// Birth is an opaque stamp that tells this process from another with the same PID.
	Birth     uint64 `json:"birth,omitempty"`
	ParentPID int    `json:"parent_pid,omitempty"`
	Container string `json:"container,omitempty"`
	Pod       string `json:"pod,omitempty"`
	SlurmJob  string `json:"slurm_job,omitempty"`
	// Hold is the id of the hold whose job it is part of. That hold may be for another device.
	Hold string `json:"hold,omitempty"`
	// Directory is where it works. Only the user's own processes have it.
	Directory string `json:"directory,omitempty"`
}

// TrueLoad returns how much of the chip is at work, where UtilizationPercent says only that some
// of it is. That is the share of its SMs that are active, or else an estimate: load × power ÷ power cap.
func (s Sample) TrueLoad() (percent Reading[float64], estimated bool) {
	if s.Health == HealthStale || s.Health == HealthLost {
		return Reading[float64]{}, false
	}
	if active, counted := s.Extra["sm_active_percent"]; counted {
		return Known(active), false
	}
	watts, limit := s.PowerWatts.value, s.PowerLimitWatts.value
	estimated = s.UtilizationPercent.known && watts > 0 && limit > 0
	return KnownIf(roundToTenth(s.UtilizationPercent.value*min(watts/limit, 1)), estimated), estimated
}

// Stats returns the sample as a flat map for loggers. For the CPU it has psutil's three figures:
// cpu_vm_percent, cpu_percent and cpu_swap_percent.
func (s Sample) Stats() map[string]Reading[float64] {
	bytes := func(r Reading[uint64]) Reading[float64] { return KnownIf(float64(r.value), r.known) }
	if s.ID == cpuID {
		swap, swapKnown := s.Extra["swap_percent"]
		memory := percent(float64(s.MemoryUsedBytes.value), float64(s.MemoryTotalBytes.value))
		return map[string]Reading[float64]{
			"cpu_vm_percent":   KnownIf(memory.value, memory.known && s.MemoryUsedBytes.known),
			"cpu_percent":      s.UtilizationPercent,
			"cpu_swap_percent": KnownIf(swap, swapKnown),
		}
	}
	stats := map[string]Reading[float64]{
		"utilization_percent": s.UtilizationPercent,
		"memory_used_bytes":   bytes(s.MemoryUsedBytes),
		"memory_free_bytes":   bytes(s.MemoryFreeBytes),
		"memory_total_bytes":  bytes(s.MemoryTotalBytes),
		"temperature_celsius": s.TemperatureCelsius,
		"power_watts":         s.PowerWatts,
		"power_limit_watts":   s.PowerLimitWatts,
		"fan_percent":         s.FanPercent,
		"clock_mhz":           s.ClockMHz,
	}
	for name, value := range s.Extra {
		stats[name] = Known(value)
	}
	return stats
}
