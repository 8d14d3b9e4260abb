package doctor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

const containerMask = "NVIDIA_VISIBLE_DEVICES"

// Backends says what each back end found, or why it found nothing.
func Backends(snapshot devices.Snapshot) Section {
	s := Section{title: "Back ends"}
	type model struct{ backend, name, driver string }
	var found groups[model]
	for _, d := range snapshot.Devices {
		if d.Parent == "" {
			found.add(model{d.Backend, d.Name, d.Driver}, d.ID)
		}
	}
	for _, m := range found.labels {
		message := span(found.names[m]) + ": " + m.name
		if m.driver != "" {
			message += ", driver " + m.driver
		}
		s.add(fine, m.backend, message)
	}
	for _, want := range []verdict{faulty, absent} {
		for _, p := range snapshot.Problems {
			if p.Source != "locks" && p.Source != "selection" && p.Absent == (want == absent) {
				s.add(want, p.Source, strings.TrimPrefix(p.Message, devices.ErrAbsent.Error()+": "))
			}
		}
	}
	return s
}

// Devices lists what is wrong or unusual with each device.
func Devices(snapshot devices.Snapshot) Section {
	s := Section{title: "Devices"}
	var found groups[finding]
	for _, d := range snapshot.Devices {
		for _, f := range examine(d) {
			found.add(f, d.ID)
		}
	}
	for _, f := range found.labels {
		s.add(f.verdict, span(found.names[f]), f.message)
	}
	if len(s.findings) == 0 {
		s.add(fine, "all", "healthy")
	}
	var persistent []string
	for _, d := range snapshot.Devices {
		if d.Labels[naming.PersistenceMode] == naming.Enabled {
			persistent = append(persistent, d.ID)
		}
	}
	if len(persistent) > 0 {
		s.add(fine, span(persistent), "persistence mode is on")
	}
	return s
}

func examine(d devices.Status) (found []finding) {
	add := func(applies bool, v verdict, message string) {
		if applies {
			found = append(found, finding{verdict: v, message: message})
		}
	}
	switch d.Health {
	case devices.HealthLost:
		add(true, faulty, "lost: "+d.HealthNote)
	case devices.HealthStale:
		add(true, faulty, "stale: "+d.HealthNote+"; if that lasts, see dmesg and reset the device")
	case devices.HealthDegraded:
		add(true, faulty, "degraded: "+d.HealthNote+"; it is used only when named")
		add(d.Labels[naming.NotedXid] != "", notable, "once it is sound again, sudo devtop include --system "+d.ID+" clears the note of its Xid")
	case devices.HealthAsleep:
		add(true, notable, "asleep, and left so: it has no readings until something wakes it")
	default:
		add(d.HealthNote != "", faulty, d.HealthNote)
		add(d.HealthNote == "" && d.State == devices.StateUnknown && d.Locks != nil, notable, d.Reason)
	}
	add(d.Slowdown != "", faulty, "slowed by "+d.Slowdown+", so it is chosen last: check its cooling, power cables and power supply")
	add(d.Labels[naming.RowRemapping] == naming.Pending, notable, "a repair of its memory (row remapping) waits for the next reset; jobs can use it meanwhile")
	add(d.Labels[naming.PersistenceMode] == naming.Disabled, notable,
		"persistence mode is off, so an idle GPU can take seconds to answer; on a server, root can start nvidia-persistenced")
	add(d.ForeignMemory && d.Parent == "", notable, "Windows or the kernel also holds its memory, so only processes and load make it in use")
	switch d.Labels[naming.ComputeMode] {
	case naming.ComputeProhibited:
		add(true, faulty, "compute mode is prohibited, so no job can start; root can undo that with nvidia-smi -c DEFAULT")
	case naming.ComputeExclusiveProcess:
		add(true, notable, "compute mode is exclusive process, so jobs can share it only through MPS")
	}
	if d.Labels[naming.MIGMode] == naming.Enabled {
		_, readable := d.MemoryUsedBytes.Get()
		add(true, notable, "in MIG mode: jobs use its instances, which have a load only on cards with counters")
		add(!readable, notable, "only its instances can be read, as in a container that was given just those")
	}
	add(d.Software, notable, "software that runs on the CPU, used only when named")
	add(d.SharedMemory && !d.Software, notable, "unified memory: it has none of its own and shares the host's")
	add(slices.ContainsFunc(d.Processes, func(p devices.Process) bool { _, known := p.MemoryBytes.Get(); return !known }),
		notable, "process memory is not available from the driver, as under WSL2 and in some containers")
	add(slices.ContainsFunc(d.Processes, func(p devices.Process) bool { _, known := p.User.Get(); return !known }),
		notable, "some processes cannot be identified; in a container, --pid=host shows them")
	add(d.ExcludedForAll, notable, "excluded for everyone: "+cmp.Or(d.ExclusionNote, "no reason given")+wording.ExcludedBy(&d))
	add(d.Excluded && !d.ExcludedForAll, notable, "excluded by you; devtop include undoes that")
	return found
}

// Masks lists the visibility variables, and the devices that only they keep out of reach.
// Inherited is the environment without what `devtop env` exported.
func Masks(snapshot devices.Snapshot, inherited mask.Env) Section {
	s := Section{title: "Masks"}
	for _, name := range mask.Variables() {
		bound, isBound := inherited[name]
		if isBound {
			s.add(notable, name, fmt.Sprintf("is inherited as %q, and devtop chooses only within it", bound))
		}
		if value, set := os.LookupEnv(name); set && (!isBound || value != bound) {
			s.add(fine, name, fmt.Sprintf("is %q from devtop env, which follows your leases and default", value))
		}
	}
	if value, set := inherited[containerMask]; set && value != "all" {
		s.add(notable, containerMask, fmt.Sprintf("is %q: NVIDIA's container runtime passes in only what it names", value))
	}
	var hidden groups[string]
	for _, d := range snapshot.Devices {
		if d.State == devices.StateMasked {
			hidden.add(d.Reason, d.ID)
		}
	}
	for _, reason := range hidden.labels {
		s.add(notable, span(hidden.names[reason]), reason)
	}
	if len(s.findings) == 0 {
		s.add(fine, "none", "no inherited variable hides a device")
	}
	return s
}
