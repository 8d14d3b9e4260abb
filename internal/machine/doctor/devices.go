package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

const containerMask = "NVIDIA_VISIBLE_DEVICES"

// Backends says what each back end found, or why it found nothing.
func Backends(snapshot devices.Snapshot) machine.Section {
	s := section{Title: "Back ends"}
	type model struct{ backend, name, driver string }
	var found groups[model]
	for _, d := range snapshot.Devices {
		if d.Parent == "" {
			found.add(model{d.Backend, d.Name, d.Driver}, d.ID)
		}
	}
	for _, m := range found.labels {
		message := naming.FormatList(found.names[m]) + ": " + m.name
		if m.driver != "" {
			message += ", driver " + m.driver
		}
		s.add(machine.Fine, m.backend, message)
	}
	for _, want := range []machine.Verdict{machine.Faulty, machine.Absent} {
		for _, p := range snapshot.Problems {
			if p.Source != "locks" && p.Source != "selection" && p.Absent == (want == machine.Absent) {
				s.add(want, p.Source, strings.TrimPrefix(p.Message, devices.ErrAbsent.Error()+": "))
			}
		}
	}
	return machine.Section(s)
}

// Devices lists what is wrong or unusual with each device.
func Devices(snapshot devices.Snapshot) machine.Section {
	s := section{Title: "Devices"}
	var found groups[machine.Finding]
	for _, d := range snapshot.Devices {
		for _, f := range examine(d) {
			found.add(f, d.ID)
		}
	}
	for _, f := range found.labels {
		s.add(f.Verdict, naming.FormatList(found.names[f]), f.Message)
	}
	if len(s.Findings) == 0 {
		s.add(machine.Fine, "all", "healthy")
	}
	var persistent []string
	for _, d := range snapshot.Devices {
		if d.Labels[naming.PersistenceMode] == naming.Enabled {
			persistent = append(persistent, d.ID)
		}
	}
	if len(persistent) > 0 {
		s.add(machine.Fine, naming.FormatList(persistent), "persistence mode is on")
	}
	return machine.Section(s)
}

func examine(d devices.Status) (found []machine.Finding) {
	add := func(applies bool, v machine.Verdict, message string) {
		if applies {
			found = append(found, machine.Finding{Verdict: v, Message: message})
		}
	}
	switch d.Health {
	case devices.HealthLost:
		add(true, machine.Faulty, "lost: "+d.HealthNote)
	case devices.HealthStale:
		add(true, machine.Faulty, "stale: "+d.HealthNote+"; if that lasts, see dmesg and reset the device")
	case devices.HealthDegraded:
		add(true, machine.Faulty, "degraded: "+d.HealthNote+"; it is used only when named")
		add(d.Labels[naming.NotedXid] != "", machine.Notable, "once it is sound again, sudo devtop include --system "+d.ID+" clears the note of its Xid")
	case devices.HealthAsleep:
		add(true, machine.Notable, "asleep, and left so: it has no readings until something wakes it")
	default:
		add(d.HealthNote != "", machine.Faulty, d.HealthNote)
		add(d.HealthNote == "" && d.State == devices.StateUnknown && d.Locks != nil, machine.Notable, d.Reason)
	}
	add(d.Slowdown != "", machine.Faulty, "slowed by "+d.Slowdown+", so it is chosen last: check its cooling, power cables and power supply")
	add(d.Labels[naming.RowRemapping] == naming.Pending, machine.Notable, "a repair of its memory (row remapping) waits for the next reset; jobs can use it meanwhile")
	add(d.Labels[naming.PersistenceMode] == naming.Disabled, machine.Notable,
		"persistence mode is off, so an idle GPU can take seconds to answer; on a server, root can start nvidia-persistenced")
	add(d.ForeignMemory && d.Parent == "", machine.Notable, "Windows or the kernel also holds its memory, so only processes and load make it in use")
	switch d.Labels[naming.ComputeMode] {
	case naming.ComputeProhibited:
		add(true, machine.Faulty, "compute mode is prohibited, so no job can start; root can undo that with nvidia-smi -c DEFAULT")
	case naming.ComputeExclusiveProcess:
		add(true, machine.Notable, "compute mode is exclusive process, so jobs can share it only through MPS")
	}
	if d.Labels[naming.MIGMode] == naming.Enabled {
		_, readable := d.MemoryUsedBytes.Get()
		add(true, machine.Notable, "in MIG mode: jobs use its instances, which have a load only on cards with counters")
		add(!readable, machine.Notable, "only its instances can be read, as in a container that was given just those")
	}
	add(d.Software, machine.Notable, "software that runs on the CPU, used only when named")
	add(d.SharedMemory && !d.Software, machine.Notable, "unified memory: it has none of its own and shares the host's")
	add(slices.ContainsFunc(d.Processes, func(p devices.Process) bool { _, known := p.MemoryBytes.Get(); return !known }),
		machine.Notable, "process memory is not available from the driver, as under WSL2 and in some containers")
	add(slices.ContainsFunc(d.Processes, func(p devices.Process) bool { _, known := p.User.Get(); return !known }),
		machine.Notable, "some processes cannot be identified; in a container, --pid=host shows them")
	add(d.ExcludedForAll, machine.Notable, "excluded for everyone: "+cmp.Or(d.ExclusionNote, "no reason given")+wording.ExcludedBy(&d))
	add(d.Excluded && !d.ExcludedForAll, machine.Notable, "excluded by you; devtop include undoes that")
	return found
}

// Masks lists the visibility variables, and the devices that only they keep out of reach.
// Inherited is the environment without what `devtop env` exported.
func Masks(snapshot devices.Snapshot, inherited mask.Env) machine.Section {
	s := section{Title: "Masks"}
	for _, name := range mask.Variables() {
		bound, isBound := inherited[name]
		if isBound {
			s.add(machine.Notable, name, fmt.Sprintf("is inherited as %q, and devtop chooses only within it", bound))
		}
		if value, set := os.LookupEnv(name); set && (!isBound || value != bound) {
			s.add(machine.Fine, name, fmt.Sprintf("is %q from devtop env, which follows your leases and default", value))
		}
	}
	if value, set := inherited[containerMask]; set && value != "all" {
		s.add(machine.Notable, containerMask, fmt.Sprintf("is %q: NVIDIA's container runtime passes in only what it names", value))
	}
	var hidden groups[string]
	for _, d := range snapshot.Devices {
		if d.State == devices.StateMasked {
			hidden.add(d.Reason, d.ID)
		}
	}
	for _, reason := range hidden.labels {
		s.add(machine.Notable, naming.FormatList(hidden.names[reason]), reason)
	}
	if len(s.Findings) == 0 {
		s.add(machine.Fine, "none", "no inherited variable hides a device")
	}
	return machine.Section(s)
}
