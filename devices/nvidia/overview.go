//go:build linux && cgo

package nvidia

import (
	"maps"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// overview reads load, memory, power and processes, and repeats the rest of the last sample. It fails
// when the rest is due, or anything has happened that a whole sample should look into.
func (g *gpu) overview() (s devices.Sample, ok bool) {
	if !g.canRepeat() {
		return s, false
	}
	c := g.calls
	s = g.last
	s.Extra = maps.Clone(s.Extra)
	readMemory(c, g.device, &s)
	g.readLoad(&s)
	g.readPower(&s)
	s.Processes = g.listComputing(c, g.device)
	if _, hasLoad := s.UtilizationPercent.Get(); !hasLoad || c.last != nvml.SUCCESS || !g.periodic.holdsFor(activityOf(&s, s.Processes)) {
		return s, false
	}
	if g.buffers.hadOthers {
		s.Processes = g.addOthers(c, g.device, s.Processes)
	}
	if !slices.EqualFunc(s.Processes, g.last.Processes, func(a, b devices.Process) bool { return a.PID == b.PID }) {
		return s, false
	}
	for i := range s.Processes {
		s.Processes[i].UtilizationPercent = g.last.Processes[i].UtilizationPercent
	}
	return s, true
}

// canRepeat is false until the last sample has all that a watcher needs, and for a GPU with a fault.
func (g *gpu) canRepeat() bool {
	well := g.last.Health == devices.HealthOK && g.last.HealthNote == "" && len(g.xids.inbox) == 0
	counted := g.counters.running == nil && !g.counters.latest.first
	return g.samples > 1 && g.hadLoad && well && counted && g.periodic.isYoung()
}
