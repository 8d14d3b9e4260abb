package screen

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/usage"
)

// Group is the processes that work together on the accelerators, with a row for each on each device.
// The JSON and the screen call it a job, although it need not have been submitted.
type Group struct {
	*devices.Job
	Members []Row
}

// GroupsOf returns a snapshot's groups. It leaves out those whose processes have gone since they were grouped.
func GroupsOf(snapshot *devices.Snapshot) []Group {
	all := snapshot.AllJobs()
	if len(all) == 0 {
		return nil
	}
	groups, byPID := make([]Group, len(all)), make(map[int]*Group, len(all))
	for i := range all {
		groups[i] = Group{&all[i], make([]Row, 0, len(all[i].Ranks))}
		for g := range all[i].Ranks {
			byPID[all[i].Ranks[g].PID] = &groups[i]
		}
	}
	for place := range snapshot.Devices {
		d := &snapshot.Devices[place]
		// The instances of a split GPU list its processes again.
		if IsCPU(d) || d.State == devices.StateSplit {
			continue
		}
		for i := range d.Processes {
			if g := byPID[d.Processes[i].PID]; g != nil && !d.Processes[i].Graphics {
				g.Members = append(g.Members, Row{Process: &d.Processes[i], Device: d, place: place})
			}
		}
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return len(g.Members) == 0 })
}

// GroupOf returns the group that a process is, or was, part of.
func GroupOf(snapshot *devices.Snapshot, processes ...Row) (Group, bool) {
	for _, g := range GroupsOf(snapshot) {
		for _, member := range g.Members {
			if slices.ContainsFunc(processes, func(r Row) bool { return r.id() == member.id() }) {
				return g, true
			}
		}
	}
	return Group{}, false
}

// Rank returns the rank with that PID.
func (g Group) Rank(pid int) *devices.Rank {
	for i := range g.Ranks {
		if g.Ranks[i].PID == pid {
			return &g.Ranks[i]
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

// row sums a group up as one line of the process table. Its CPU and RAM include its workers.
func (g Group) row() Row {
	row := g.Members[0]
	whole := *row.Process
	if len(g.Members) > 1 {
		sum := SumOf(g.Members)
		whole.PID = g.PID
		whole.MemoryBytes = sum.Memory
		whole.UtilizationPercent = sum.Load
		whole.HostMemoryBytes, row.devices = devices.Reading[uint64]{}, naming.FormatList(g.Devices)
		if g.Command != "" {
			whole.Command = devices.Known(g.Command)
		}
		members := g.Members
		if slices.ContainsFunc(g.Ranks, func(r devices.Rank) bool { return len(r.Devices) > 1 }) {
			members = Distinct(members)
		}
		for _, member := range members {
			whole.HostMemoryBytes = usage.AddKnown(whole.HostMemoryBytes, member.HostMemoryBytes)
		}
	}
	if g.Tree.Processes > 1 {
		whole.CPUPercent, whole.HostMemoryBytes = cmp.Or(g.Tree.CPUPercent, whole.CPUPercent), cmp.Or(g.Tree.MemoryBytes, whole.HostMemoryBytes)
	}
	row.Process, row.members = &whole, g.Members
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
