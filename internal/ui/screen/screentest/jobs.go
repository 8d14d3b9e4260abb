package screentest

import (
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// Launcher is the PID of the job of [Training]. Its ranks are Launcher+100, +200 and so on.
const Launcher = 5000

// Training is Idle with one job of the viewer's on every GPU. Its last rank's two workers are flat out,
// so that rank is starved and the others wait for it.
func Training(gpus, seconds int) devices.Snapshot {
	s := Idle(gpus, seconds)
	tree := func(processes int, cpu float64) devices.ProcessTree {
		return devices.ProcessTree{
			Processes: processes, CPUPercent: devices.Known(cpu), MemoryBytes: gib(2 * uint64(processes)),
			ReadBytesPerSecond: devices.Known(cpu * 100 * units.KiB), BlockedPercent: devices.Known(0.0),
		}
	}
	job := devices.Job{
		ID: "launcher", PID: Launcher, User: Viewer, Command: "torchrun train.py", Started: Start.Add(-2 * time.Hour),
		CPUQuota: devices.Known(4 * float64(gpus)),
	}
	jobCPU := 0.0
	for i := range gpus {
		d, pid := &s.Devices[i+1], Launcher+100*(i+1)
		load, worker, busy := devices.Known(100.0), 30.0, 0
		if i == gpus-1 {
			load, worker, busy = wave(35, seconds), 99, 2
		}
		Run(d, pid, Viewer, "python train.py", 60, load)
		d.Extra, d.Processes[0].CPUPercent = map[string]float64{"sm_active_percent": 30}, devices.Known(0.0)
		job.Devices, jobCPU = append(job.Devices, d.ID), jobCPU+2*worker
		job.Ranks = append(job.Ranks, devices.Rank{
			PID: pid, Devices: []string{d.ID}, Tree: tree(3, 2*worker), ActiveWorkers: 2, BusyWorkers: busy,
			Workers: []devices.Worker{{PID: pid + 1, Name: "pt_data_worker", Tree: tree(1, worker)}, {PID: pid + 2, Name: "pt_data_worker", Tree: tree(1, worker)}},
		})
	}
	job.Tree = tree(1+3*gpus, jobCPU)
	s.Jobs = []devices.Job{job}
	return s
}

// Server is a machine with no GPU, two NUMA nodes, and busy disks and networks. Its /dev/shm is nearly full.
func Server(seconds int) devices.Snapshot {
	s := Idle(0, seconds)
	s.Devices[0].Processes = Shared(1, seconds).Devices[1].Processes
	rate := func(mib float64) devices.Reading[float64] {
		return devices.Known(mib * units.MiB * wave(15, seconds).Or(0) / 15)
	}
	s.HostLoad = &devices.HostLoad{
		IOWaitPercent: devices.Known(4.0), CPUPressurePercent: devices.Known(1.0), IOPressurePercent: devices.Known(31.0),
		Traffic: []devices.Traffic{
			{Kind: devices.TrafficDisk, Name: "nvme0n1", InBytesPerSecond: rate(900), OutBytesPerSecond: rate(40), BusyPercent: devices.Known(62.0)},
			{Kind: devices.TrafficDisk, Name: "sda", InBytesPerSecond: rate(0), OutBytesPerSecond: rate(0), BusyPercent: devices.Known(0.0)},
			{Kind: devices.TrafficNFS, Name: "/home", InBytesPerSecond: rate(12), OutBytesPerSecond: rate(1)},
			{Kind: devices.TrafficNetwork, Name: "eth0", InBytesPerSecond: rate(13), OutBytesPerSecond: rate(2)},
			{Kind: devices.TrafficInfiniBand, Name: "mlx5_0:1", InBytesPerSecond: rate(9000), OutBytesPerSecond: rate(8000)},
		},
		Space:      []devices.Space{{Path: "/", TotalBytes: gib(900), FreeBytes: gib(610)}, {Path: "/dev/shm", TotalBytes: gib(256), FreeBytes: gib(3)}, {Path: "/home"}},
		CoreGroups: []devices.CoreGroup{{Name: "node 0"}, {Name: "node 1"}},
	}
	for core := range s.Devices[0].CorePercent {
		group := &s.HostLoad.CoreGroups[core/16%2]
		group.Cores = append(group.Cores, core)
	}
	return s
}
