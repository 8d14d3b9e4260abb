package screen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/usage"
)

// Job is a job on the accelerators, with a row for each of its processes on each device.
type Job struct {
	*devices.Job
	Members []Row
}

// JobsOf returns a snapshot's jobs. It leaves out those whose processes have gone since they were grouped.
func JobsOf(snapshot *devices.Snapshot) []Job {
	all := snapshot.AllJobs()
	if len(all) == 0 {
		return nil
	}
	jobs, byPID := make([]Job, len(all)), make(map[int]*Job, len(all))
	for i := range all {
		jobs[i] = Job{&all[i], make([]Row, 0, len(all[i].Ranks))}
		for j := range all[i].Ranks {
			byPID[all[i].Ranks[j].PID] = &jobs[i]
		}
	}
	for place := range snapshot.Devices {
		d := &snapshot.Devices[place]
		// The instances of a split GPU list its processes again.
		if IsCPU(d) || d.State == devices.StateSplit {
			continue
		}
		for i := range d.Processes {
			if j := byPID[d.Processes[i].PID]; j != nil && !d.Processes[i].Graphics {
				j.Members = append(j.Members, Row{Process: &d.Processes[i], Device: d, place: place})
			}
		}
	}
	return slices.DeleteFunc(jobs, func(j Job) bool { return len(j.Members) == 0 })
}

// JobOf returns the job that a process is, or was, part of.
func JobOf(snapshot *devices.Snapshot, processes ...Row) (Job, bool) {
	for _, j := range JobsOf(snapshot) {
		for _, member := range j.Members {
			if slices.ContainsFunc(processes, func(r Row) bool { return r.id() == member.id() }) {
				return j, true
			}
		}
	}
	return Job{}, false
}

// Rank returns the rank with that PID.
func (j Job) Rank(pid int) *devices.Rank {
	for i := range j.Ranks {
		if j.Ranks[i].PID == pid {
			return &j.Ranks[i]
		}
	}
	return &devices.Rank{PID: pid}
}

// Sum is what some processes take of their devices: the memory of all, and their mean load.
type Sum struct {
	Memory, Capacity devices.Reading[uint64]
	// Load is the processes' own, or their device's where the driver gives none. TrueLoad is always the devices'.
	Load, TrueLoad devices.Reading[float64]
	Estimated      bool
}

// SumOf adds up processes, which must be in the order of their devices. It leaves out what is unknown.
func SumOf(members []Row) Sum {
	var sum Sum
	var load, trueLoad mean
	for len(members) > 0 {
		d := members[0].Device
		var own devices.Reading[float64]
		for ; len(members) > 0 && members[0].Device == d; members = members[1:] {
			sum.Memory, own = usage.AddKnown(sum.Memory, members[0].MemoryBytes), usage.AddKnown(own, members[0].UtilizationPercent)
		}
		if _, known := own.Get(); !known {
			own = d.UtilizationPercent
		}
		percent, estimated := d.TrueLoad()
		load.add(own)
		trueLoad.add(percent)
		sum.Capacity, sum.Estimated = usage.AddKnown(sum.Capacity, d.MemoryTotalBytes), sum.Estimated || estimated
	}
	sum.Load, sum.TrueLoad = load.value(), trueLoad.value()
	return sum
}

type mean struct{ sum, count float64 }

func (m *mean) add(r devices.Reading[float64]) {
	if value, known := r.Get(); known {
		m.sum, m.count = m.sum+value, m.count+1
	}
}

func (m *mean) value() devices.Reading[float64] { return devices.KnownIf(m.sum/m.count, m.count > 0) }

// Mean returns the mean of the readings that are known.
func Mean(readings []devices.Reading[float64]) devices.Reading[float64] {
	var m mean
	for _, r := range readings {
		m.add(r)
	}
	return m.value()
}

// row sums a job up as one line of the process table. Its CPU and RAM include its workers.
func (j Job) row() Row {
	row := j.Members[0]
	whole := *row.Process
	if len(j.Members) > 1 {
		sum := SumOf(j.Members)
		whole.PID, whole.MemoryBytes, whole.UtilizationPercent = j.PID, sum.Memory, sum.Load
		whole.HostMemoryBytes, row.devices = devices.Reading[uint64]{}, DevicesInShort(j.Devices)
		if j.Command != "" {
			whole.Command = devices.Known(j.Command)
		}
		members := j.Members
		if slices.ContainsFunc(j.Ranks, func(r devices.Rank) bool { return len(r.Devices) > 1 }) {
			members = Distinct(members)
		}
		for _, member := range members {
			whole.HostMemoryBytes = usage.AddKnown(whole.HostMemoryBytes, member.HostMemoryBytes)
		}
	}
	if j.Tree.Processes > 1 {
		whole.CPUPercent, whole.HostMemoryBytes = cmp.Or(j.Tree.CPUPercent, whole.CPUPercent), cmp.Or(j.Tree.MemoryBytes, whole.HostMemoryBytes)
	}
	row.Process, row.members = &whole, j.Members
	return row
}

// Distinct returns each process once, although it may be on several devices.
func Distinct(rows []Row) []Row {
	seen := make(map[int]bool, len(rows))
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool {
		again := seen[r.PID]
		seen[r.PID] = true
		return again
	})
}

// DevicesInShort names a kind of device once, and runs of numbers by their ends: "cuda:0-3,6".
func DevicesInShort(ids []string) string {
	if len(ids) < 2 {
		return strings.Join(ids, "")
	}
	kind, _, _ := strings.Cut(ids[0], ":")
	numbers := make([]int, len(ids))
	for i, id := range ids {
		var err error
		if numbers[i], err = strconv.Atoi(strings.TrimPrefix(id, kind+":")); err != nil {
			return strings.ReplaceAll(strings.Join(ids, ","), ","+kind+":", ",")
		}
	}
	slices.Sort(numbers)
	return kind + ":" + units.Ranges(numbers)
}
