package devices

import (
	"cmp"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/units"
)

const (
	// Load with no process to show for it counts from here up.
	hiddenLoadPercent = 10
	// No job runs in less memory than this. It tells a hidden job from the load that a driver
	// still reports for a second after a job has ended.
	smallestJobBytes = 64 * units.MiB
)

// use is what a device's readings say of it: StateFree, StateInUse or StateUnknown.
type use struct {
	state  State
	reason string
}

func (s Sample) unwell() bool { return s.Health != HealthOK && s.Health != HealthAsleep }

func useOf(s Sample, threshold uint64) use {
	if s.Health == HealthAsleep || s.ID == cpuID {
		return use{state: StateFree}
	}
	load, loadKnown := s.UtilizationPercent.Get()
	var computeBytes, graphicsBytes uint64
	var computing, drawing, working, unmeasured bool
	for _, p := range s.Processes {
		if p.Graphics {
			drawing, graphicsBytes = true, graphicsBytes+p.MemoryBytes.Or(0)
			continue
		}
		computing, computeBytes = true, computeBytes+p.MemoryBytes.Or(0)
		unmeasured = unmeasured || !p.MemoryBytes.known
		// Without a load of its own, a process is idle only if the whole device is.
		working = working || p.UtilizationPercent.Or(s.UtilizationPercent.Or(1)) > 0
	}

	held := computeBytes
	used, ownMemory := s.MemoryUsedBytes.Get()
	if ownMemory = ownMemory && !s.SharedMemory; ownMemory {
		held = max(held, used-min(used, graphicsBytes))
	}
	hiddenLoad := load >= hiddenLoadPercent && !drawing && (!ownMemory || held >= smallestJobBytes)
	mode := s.Labels["compute_mode"]
	switch {
	case held >= threshold || working || hiddenLoad || computing && mode == "exclusive process":
		return use{StateInUse, describeUse(s, held)}
	case mode == "prohibited":
		return use{StateUnknown, "its compute mode is prohibited"}
	case s.NoLoadReading && s.NoMemoryReading:
		return use{state: StateFree}
	case !loadKnown && !s.NoLoadReading:
		return use{StateUnknown, "usage unknown: " + cmp.Or(s.HealthNote, "its load cannot be read")}
	case !ownMemory && (unmeasured || s.Processes == nil && !s.NoMemoryReading || !s.SharedMemory && !s.NoMemoryReading):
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
		if user, known := p.User.Get(); known && !p.Graphics && !slices.Contains(users, user) {
			users = append(users, user)
		}
	}
	slices.Sort(users)
	return users
}
