package devices

import (
	"slices"
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/procgroup"
)

// A rank's whole command is in its device's processes already.
const maxJobCommandBytes = 256

// AllJobs returns s.Jobs. If s was taken without them, as by an earlier devtop, it groups the
// devices' processes instead. Those jobs have no workers, and their trees are marked as partial.
func (s Snapshot) AllJobs() []Job {
	if s.Jobs != nil {
		return s.Jobs
	}
	members, ranks := s.members()
	var jobs []Job
	for _, group := range procgroup.Group(members) {
		job := newJob(group, ranks)
		for _, rank := range job.Ranks {
			job.Tree.add(rank.Tree)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

// members returns the processes that compute on an accelerator, and each as a rank by its PID.
func (s Snapshot) members() ([]procgroup.Member, map[int]*Rank) {
	var members []procgroup.Member
	ranks := map[int]*Rank{}
	for i := range s.Devices {
		d := &s.Devices[i]
		if d.ID == cpuID || d.State == StateSplit {
			continue
		}
		for j := range d.Processes {
			p := &d.Processes[j]
			if p.Graphics {
				continue
			}
			if ranks[p.PID] == nil {
				ranks[p.PID] = &Rank{PID: p.PID, Tree: ProcessTree{Processes: 1, CPUPercent: p.CPUPercent, Partial: true}}
				members = append(members, procgroup.Member{
					PID: p.PID, Parent: p.ParentPID, User: p.User.value, Command: p.Command.value,
					Started: p.Started, Birth: p.Birth, SlurmJob: p.SlurmJob, Hold: d.holdOf(p),
				})
			}
			if rank := ranks[p.PID]; !slices.Contains(rank.Devices, d.ID) {
				rank.Devices = append(rank.Devices, d.ID)
			}
		}
	}
	return members, ranks
}

// holdOf returns the id of the hold that p runs under. In a recording that does not say, that is
// known only for the hold's own process and its children.
func (d *Status) holdOf(p *Process) string {
	for _, c := range d.Locks {
		if p.Hold == "" && c.Kind == ClaimHold && c.PID > 1 && c.User == p.User.value && (c.PID == p.PID || c.PID == p.ParentPID) {
			return c.ID
		}
	}
	return p.Hold
}

func newJob(group []procgroup.Member, ranks map[int]*Rank) Job {
	first := group[0]
	job := Job{ID: "pid:" + strconv.Itoa(first.PID), PID: first.PID, User: first.User, Command: text.Clip(first.Command, maxJobCommandBytes), Started: first.Started}
	for _, m := range group {
		job.Ranks = append(job.Ranks, *ranks[m.PID])
		for _, id := range ranks[m.PID].Devices {
			if !slices.Contains(job.Devices, id) {
				job.Devices = append(job.Devices, id)
			}
		}
	}
	return job
}

func (t *ProcessTree) add(other ProcessTree) {
	t.Processes += other.Processes
	t.CPUPercent = sumOf(t.CPUPercent, other.CPUPercent)
	t.CPUPercent.value = roundToTenth(t.CPUPercent.value)
	t.MemoryBytes = sumOf(t.MemoryBytes, other.MemoryBytes)
	t.ReadBytesPerSecond = sumOf(t.ReadBytesPerSecond, other.ReadBytesPerSecond)
	t.BlockedPercent = sumOf(t.BlockedPercent, other.BlockedPercent)
	t.Partial = t.Partial || other.Partial
}

// sumOf adds up what is known.
func sumOf[T uint64 | float64](a, b Reading[T]) Reading[T] {
	return KnownIf(a.value+b.value, a.known || b.known)
}
