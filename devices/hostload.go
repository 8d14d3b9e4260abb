package devices

// HostLoad is the state of what feeds the devices: disks, networks and file systems.
type HostLoad struct {
	// IOWaitPercent is the share of all cores' time spent idle while a disk was awaited.
	IOWaitPercent Reading[float64] `json:"iowait_percent"`
	// The pressures are the share of the last 10 s in which some process waited for that resource.
	CPUPressurePercent    Reading[float64] `json:"cpu_pressure_percent"`
	MemoryPressurePercent Reading[float64] `json:"memory_pressure_percent"`
	IOPressurePercent     Reading[float64] `json:"io_pressure_percent"`
	// Traffic lists the disks, then NFS mounts, network interfaces and InfiniBand ports.
	Traffic []Traffic `json:"traffic,omitempty"`
	Space   []Space   `json:"space,omitempty"`
	// CoreGroups divides [Sample.CorePercent] by NUMA node, else by socket. It is empty if there is one of each.
	CoreGroups []CoreGroup `json:"core_groups,omitempty"`
}

// TrafficKind says what carries some [Traffic].
type TrafficKind string

// The kinds of traffic.
const (
	TrafficDisk       TrafficKind = "disk"
	TrafficNFS        TrafficKind = "nfs"
	TrafficNetwork    TrafficKind = "network"
	TrafficInfiniBand TrafficKind = "infiniband"
)

// Traffic is the rate of one disk, mount, interface or port. In is read or received.
type Traffic struct {
	Kind              TrafficKind      `json:"kind"`
	Name              string           `json:"name"`
	InBytesPerSecond  Reading[float64] `json:"in_bytes_per_second"`
	OutBytesPerSecond Reading[float64] `json:"out_bytes_per_second"`
	// BusyPercent is, for a disk, the share of time with a request under way.
	BusyPercent Reading[float64] `json:"busy_percent,omitzero"`
}

// Space is the room on a file system. Its readings are unknown while it does not answer.
type Space struct {
	Path       string          `json:"path"`
	Type       string          `json:"type"`
	TotalBytes Reading[uint64] `json:"total_bytes"`
	// FreeBytes is what an ordinary user may still write.
	FreeBytes Reading[uint64] `json:"free_bytes"`
}

// CoreGroup is the logical cores of one NUMA node or socket.
type CoreGroup struct {
	// Name is like "node 0" or "socket 1".
	Name string `json:"name"`
	// Cores holds positions in [Sample.CorePercent].
	Cores []int `json:"cores"`
}
