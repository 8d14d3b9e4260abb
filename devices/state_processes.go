package devices

import (
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/procinfo"
)

var contained = sync.OnceValue(procinfo.Contained)

// identifyProcesses adds what the host knows to each device's processes. If the CPU is in focus,
// it gets all of the host's. It is the first sample.
func identifyProcesses(table *procinfo.Table, samples []Sample, view View) {
	var age time.Duration
	if view.isOverview() && len(view.Focus) == 0 {
		age = overviewAge
	}
	table.RefreshOlder(age, func(lookup func(int) (procinfo.Process, bool)) {
		for i := range samples {
			sample := &samples[i]
			sample.Processes = slices.Clone(sample.Processes) // the pool keeps the original
			for j := range sample.Processes {
				p := &sample.Processes[j]
				if p.User.known || p.Command.known || !couldBeOn(p.PID, sample.Nodes) {
					continue
				}
				if found, ok := lookup(p.PID); ok {
					p.identify(found)
				}
			}
		}
		if slices.Contains(view.Focus, cpuID) && len(samples) > 0 && samples[0].ID == cpuID {
			samples[0].Processes = hostProcesses(lookup)
		}
	})
}

// couldBeOn is false for a PID that, inside a container, provably names some other process.
func couldBeOn(pid int, nodes []string) bool {
	return len(nodes) == 0 || !contained() || len(procinfo.OpenFiles(pid, nodes...)) > 0
}

func hostProcesses(lookup func(int) (procinfo.Process, bool)) []Process {
	pids, err := procinfo.PIDs()
	if err != nil {
		return nil
	}
	processes := make([]Process, 0, len(pids))
	for _, pid := range pids {
		if found, ok := lookup(pid); ok {
			p := Process{PID: pid}
			p.identify(found)
			processes = append(processes, p)
		}
	}
	return processes
}

func (p *Process) identify(found procinfo.Process) {
	p.User, p.Command = Known(account.Name(found.UID)), Known(found.Command)
	p.CPUPercent, p.HostMemoryBytes = KnownIf(roundToTenth(found.CPUPercent), found.HasCPU), KnownIf(found.Resident, !found.Private)
	p.Started = found.Started.UTC()
	p.Birth = found.Birth
	p.ParentPID = found.Parent
	p.Container = found.Container
	p.Pod = found.Pod
	p.Directory = found.Directory
	p.SlurmJob = found.SlurmJob
}

// slotsRunning returns the slots that pid or one of its descendants computes on.
func (v *machineState) slotsRunning(pid int) (slots []int) {
	belongs := func(p Process) bool { return !p.Graphics && (p.PID == pid || procinfo.IsBelow(p.PID, pid)) }
	for slot, d := range v.Devices {
		if !v.split(slot) && slices.ContainsFunc(d.Processes, belongs) {
			slots = append(slots, slot)
		}
	}
	return slots
}
