package devices

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

const (
	defaultInUseThreshold = units.GiB
	// Load counts from here up if no process explains it, or only one that also draws.
	workingPercent = 10
	// No job runs in less memory than this. It tells a hidden job from the load that a driver
	// still reports for a second after a job has ended.
	smallestJobBytes = 64 * units.MiB
)

// use is what a device's readings say of it: StateFree, StateInUse or StateUnknown.
type use struct {
	state  State
	reason string
}

func (s *Sample) unwell() bool { return s.Health != HealthOK && s.Health != HealthAsleep }

func (s *Sample) illness() string { return withNote(string(s.Health), s.HealthNote) }

// onlySlowed reports whether a lasting slowdown is all that is wrong with it.
func (s *Sample) onlySlowed() bool {
	return s.Health == HealthDegraded && s.Slowdown != "" && s.HealthNote == s.Slowdown
}

func (s *Sample) exclusive() bool {
	return s.Labels[naming.ComputeMode] == naming.ComputeExclusiveProcess
}

func (s *Sample) inMIGMode() bool { return s.Labels[naming.MIGMode] == naming.Enabled }

func (s *Sample) underMPS() bool { return s.Labels[naming.MPS] == naming.Enabled }

// isMPSServer reports whether it is the process through which MPS runs other people's jobs.
func (p Process) isMPSServer() bool {
	program, _, _ := strings.Cut(p.Command.Or(""), " ")
	return filepath.Base(program) == "nvidia-cuda-mps-server"
}

// classifyUse marks what no back end can know: which programs only draw, by the user's threshold,
// and where MPS runs. The samples' processes are the state's own copy.
func (s *System) classifyUse(samples []Sample) {
	// The daemon starts a server only for its first client, so its pipe is the earlier sign.
	daemonRuns := sync.OnceValue(func() bool {
		_, err := os.Stat(filepath.Join(cmp.Or(s.env["CUDA_MPS_PIPE_DIRECTORY"], "/tmp/nvidia-mps"), "control"))
		return err == nil
	})
	for i := range samples {
		sample := &samples[i]
		for j := range sample.Processes {
			if p := &sample.Processes[j]; p.Mixed {
				load := p.UtilizationPercent.Or(sample.UtilizationPercent.Or(0))
				p.Graphics = p.MemoryBytes.Or(0) < s.inUseThreshold && load < workingPercent
			}
		}
		if sample.Device().IsCUDA() && !s.simulated && (slices.ContainsFunc(sample.Processes, Process.isMPSServer) || daemonRuns()) {
			labels := map[string]string{naming.MPS: naming.Enabled}
			maps.Copy(labels, sample.Labels)
			sample.Labels = labels
		}
	}
}

// processUse sums up a device's processes.
type processUse struct {
	computeBytes, graphicsBytes uint64
	computing, drawing, working bool
	unmeasured                  bool // a computing process's memory is unknown
}

func sumProcesses(s *Sample) (sum processUse) {
	for _, p := range s.Processes {
		if p.Graphics {
			sum.drawing, sum.graphicsBytes = true, sum.graphicsBytes+p.MemoryBytes.Or(0)
			continue
		}
		// Without a load of its own, a process is idle only if the whole device is.
		sum.working = sum.working || p.UtilizationPercent.Or(s.UtilizationPercent.Or(1)) > 0
		sum.computeBytes += p.MemoryBytes.Or(0)
		if !p.isMPSServer() {
			sum.computing, sum.unmeasured = true, sum.unmeasured || !p.MemoryBytes.known
		}
	}
	return sum
}

func useOf(s Sample, threshold uint64) use {
	if s.Health == HealthAsleep || s.ID == cpuID {
		return use{state: StateFree}
	}
	if s.NoLoadReading {
		s.UtilizationPercent = Reading[float64]{} // only some looks have one, and all must agree
	}
	p := sumProcesses(&s)
	held := p.computeBytes
	// Used memory shows a job that is not listed, but only if nothing else counts towards it.
	used, usedTells := s.MemoryUsedBytes.Get()
	if usedTells = usedTells && !s.SharedMemory && !s.ForeignMemory; usedTells {
		held = max(held, used-min(used, p.graphicsBytes))
	}
	load, loadKnown := s.UtilizationPercent.Get()
	hiddenLoad := load >= workingPercent && !p.drawing && (!usedTells || held >= smallestJobBytes)
	switch {
	case held >= threshold, p.working, hiddenLoad, p.computing && s.exclusive(), p.unmeasured && s.ForeignMemory:
		return use{StateInUse, describeUse(s, held)}
	case s.Labels[naming.ComputeMode] == naming.ComputeProhibited:
		return use{StateUnknown, "its compute mode is prohibited"}
	case s.NoLoadReading && s.NoMemoryReading:
		return use{state: StateFree}
	case !loadKnown && !s.NoLoadReading:
		return use{StateUnknown, "usage unknown: " + cmp.Or(s.HealthNote, "its load cannot be read")}
	case usedTells, s.ForeignMemory:
	case p.unmeasured, !s.NoMemoryReading && (s.Processes == nil || !s.SharedMemory):
		return use{StateUnknown, "usage unknown: " + cmp.Or(s.HealthNote, "the memory in use cannot be read")}
	}
	return use{state: StateFree}
}

func describeUse(s Sample, held uint64) string {
	description := "in use"
	if users := computeUsers(s); len(users) > 0 {
		description += " by " + strings.Join(users, ", ")
	}
	if held > 0 {
		description += " (" + units.Size(held) + ")"
	}
	return description
}

// computeUsers names the owners of a device's compute processes, where they are known.
func computeUsers(s Sample) []string {
	var users []string
	for _, p := range s.Processes {
		if user, known := p.User.Get(); known && !p.Graphics && !p.isMPSServer() {
			users = append(users, user)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(users)))
}
