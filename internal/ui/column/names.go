package column

// The columns of the process table, as the settings file spells them.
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

// Names lists the process table's columns in their default order.
func Names() []string {
	return []string{PID, User, Device, GPUMemory, GPU, CPU, HostMemory, Time, Job, Command}
}
