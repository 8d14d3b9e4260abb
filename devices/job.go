package devices

import "time"

// Job is the processes that work together on one or more devices: those under one hold, in one
// Slurm job, or started by one launcher such as torchrun.
type Job struct {
	// ID tells it from the snapshot's other jobs, and stays the same while its processes do.
	ID string `json:"id"`
	// PID, User, Command and Started describe its launcher, or else its first rank.
	PID     int       `json:"pid"`
	User    string    `json:"user,omitempty"`
	Command string    `json:"command,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Devices holds device IDs.
	Devices []string `json:"devices"`
	// Tree sums the launcher, the ranks and all that they started.
	Tree ProcessTree `json:"tree"`
	// CPUQuota is how many cores it may use, by its affinity and its control group.
	CPUQuota Reading[float64] `json:"cpu_quota"`
	// MemoryLimitBytes is its control group's limit on host memory, or 0 if none is known.
	MemoryLimitBytes uint64 `json:"memory_limit_bytes,omitempty"`
	Ranks            []Rank `json:"ranks"`
}

// Rank is a process that computes on a device. Its workers are the processes below it, such as
// data loaders.
type Rank struct {
	PID int `json:"pid"`
	// Devices holds device IDs.
	Devices []string `json:"devices"`
	// Tree sums the rank and its workers.
	Tree ProcessTree `json:"tree"`
	// CPUAffinity lists the CPUs that it may use, as 0-31,64-95.
	CPUAffinity string `json:"cpu_affinity,omitempty"`
	// ActiveWorkers counts the workers that are not asleep. BusyWorkers counts those of them that
	// use, or wait for, a whole core.
	ActiveWorkers int `json:"active_workers,omitempty"`
	BusyWorkers   int `json:"busy_workers,omitempty"`
	// Workers lists at most 64, and only while one of the job's devices is in [View.Focus].
	Workers []Worker `json:"workers,omitempty"`
}

// Worker is a process below a [Rank]. Its Tree covers itself alone.
type Worker struct {
	PID  int         `json:"pid"`
	Name string      `json:"name"`
	Tree ProcessTree `json:"tree"`
}

// ProcessTree is what some processes take from the host, added up.
type ProcessTree struct {
	Processes int `json:"processes"`
	// CPUPercent is 100 for each core.
	CPUPercent Reading[float64] `json:"cpu_percent"`
	// MemoryBytes is resident memory without mapped files and shared memory. Pages that a forked
	// worker still shares with its parent count for both.
	MemoryBytes        Reading[uint64]  `json:"memory_bytes"`
	ReadBytesPerSecond Reading[float64] `json:"read_bytes_per_second"`
	// BlockedPercent is 100 for each process that was waiting for a disk when it was read.
	// Its mean over time is the time blocked.
	BlockedPercent Reading[float64] `json:"blocked_percent"`
	// Partial says that some processes or readings are hidden, so the sums may be too low.
	Partial bool `json:"partial,omitempty"`
}
