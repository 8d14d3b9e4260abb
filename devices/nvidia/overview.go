//go:build linux && cgo

package nvidia

import (
	"maps"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// wholeSampleAge is when an overview gives way to a whole sample. It lies half a refresh under the
// 5 s that the repeated readings may be old.
const wholeSampleAge = 4500 * time.Millisecond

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
	// A job's end may be a fault's doing, so a GPU that starts or stops work is read in whole.
	if load, known := s.UtilizationPercent.Get(); !known || c.last != nvml.SUCCESS || (load > 0) != (g.last.UtilizationPercent.Or(0) > 0) {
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
	_, hadLoad := g.last.UtilizationPercent.Get()
	return g.samples > 1 && hadLoad && !g.migMode && well && counted && time.Since(g.sampled) < wholeSampleAge
}
