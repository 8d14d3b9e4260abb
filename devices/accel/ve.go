package accel

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
)

var (
	veModels = map[uint16]string{0x001c: "Vector Engine", 0x0039: "Vector Engine 3"}
	veStates = map[string]string{"0": "online", "1": "offline", "2": "initializing", "3": "terminating"}
)

func vectorEngine(f function) *accelerator {
	attributes, number := f.member("ve")
	if veModels[f.ID] == "" && attributes == "" {
		return nil
	}
	a := f.accelerator(devices.VE, "NEC", veModels[f.ID])
	if attributes == "" {
		return a
	}
	// Jobs name a slot, which udev links to a kernel device that may have another number.
	slots := sysfs.Dev().Glob("veslot*")
	if len(slots) == 0 {
		a.number = number
	}
	for _, slot := range slots {
		if pci.Target(slot) == attributes.Name() {
			a.number = numberAfter("veslot", slot.Name())
		}
	}
	cores, ok := attributes.Uint("num_of_core")
	a.info.Cores = devices.KnownIf(int(cores), ok)
	gib, ok := attributes.Uint("memory_size")
	a.total = devices.KnownIf(gib<<30, ok && gib > 0)
	fill.Property(&a.info, "firmware", attributes.Text("fw_version"))
	fill.Property(&a.info, "serial", attributes.Text("serial"))
	a.read = func(s *devices.Sample, _ devices.Detail) { readVectorEngine(s, attributes) }
	return a
}

func readVectorEngine(s *devices.Sample, attributes sysfs.Dir) {
	s.ClockMHz = devices.KnownIf(attributes.Scaled("clock_chip", 1))
	state := veStates[attributes.Text("os_state")]
	fill.Label(s, "status", state)
	if state != "" && state != "online" {
		s.Health, s.HealthNote = devices.HealthDegraded, "VEOS is "+state
	}
	if !attributes.Has("task_id_all") {
		return
	}
	s.Processes = []devices.Process{}
	seen := map[int]bool{}
	for task := range strings.FieldsSeq(attributes.Text("task_id_all")) {
		pid, err := strconv.Atoi(task)
		if err != nil || pid <= 0 { // 0 stands for a task in another PID namespace
			continue
		}
		if leader, err := strconv.Atoi(sysfs.Proc(task).Pairs("status", ":")["Tgid"]); err == nil {
			pid = leader
		}
		if !seen[pid] {
			seen[pid] = true
			s.Processes = append(s.Processes, devices.Process{PID: pid})
		}
	}
}
