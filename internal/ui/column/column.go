// Package column names the columns of the process table, for the settings and the screen alike.
package column

// The columns, as the settings file spells them.
const (
	PID        = "pid"
	User       = "user"
	Device     = "device"
	GPUMemory  = "gpu_memory"
	GPU        = "gpu"
	CPU        = "cpu"
	HostMemory = "host_memory"
	Time       = "time"
	Job        = "job"
	Command    = "command"
)

// Names lists the columns in their default order.
func Names() []string {
	return []string{PID, User, Device, GPUMemory, GPU, CPU, HostMemory, Time, Job, Command}
}
