package demo

import (
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// SimulateJob gives a job the workers and the limits that a real one has in /proc.
func (b backend) SimulateJob(job *devices.Job) {
	const quota = 16
	now := b.now()
	job.Tree, job.CPUQuota, job.MemoryLimitBytes = devices.ProcessTree{}, devices.Known[float64](quota), 128*units.GiB
	for i := range job.Ranks {
		for _, r := range slices.Concat(ranks, sweepRanks(now)) {
			if slices.Contains(job.Ranks[i].Devices, gpuID(r.gpu)) {
				r.fill(&job.Ranks[i], now)
				addTree(&job.Tree, job.Ranks[i].Tree)
				if r.parent != 0 {
					job.PID, job.Command = r.parent, pretrain
				}
			}
		}
	}
}

func (r rank) fill(out *devices.Rank, now time.Time) {
	const flatOut = 90
	own := r.process(now)
	out.Tree, out.Workers = treeOf(own.CPUPercent.Or(0), own.HostMemoryBytes.Or(0), 0), nil
	out.ActiveWorkers, out.BusyWorkers = r.workers, 0
	for i := range r.workers {
		cpu := math.Round(r.workerCPU + 2*wave(seconds(now), 3.7+float64(i)))
		worker := devices.Worker{PID: own.PID + 1 + i, Name: "pt_data_worker", Tree: treeOf(cpu, 1400*units.MiB, cpu*300*units.KiB)}
		if addTree(&out.Tree, worker.Tree); cpu >= flatOut {
			out.BusyWorkers++
		}
		out.Workers = append(out.Workers, worker)
	}
}

func treeOf(cpu float64, memory uint64, reads float64) devices.ProcessTree {
	return devices.ProcessTree{
		Processes: 1, CPUPercent: devices.Known(cpu), MemoryBytes: devices.Known(memory),
		ReadBytesPerSecond: devices.Known(reads), BlockedPercent: devices.Known(0.0),
	}
}

func addTree(sum *devices.ProcessTree, part devices.ProcessTree) {
	count := sum.Processes + part.Processes
	*sum = treeOf(sum.CPUPercent.Or(0)+part.CPUPercent.Or(0), sum.MemoryBytes.Or(0)+part.MemoryBytes.Or(0),
		sum.ReadBytesPerSecond.Or(0)+part.ReadBytesPerSecond.Or(0))
	sum.Processes = count
}
