//go:build linux && cgo

package nvidia

import (
	"maps"
	"slices"

	"github.com/devtop/devtop/devices"
)

// canRepeat reports whether the last sample has all that a glance leaves unread. The first two of
// a session lack what only a watcher needs, and a GPU with a fault is watched closely.
func (g *gpu) canRepeat() bool {
	return g.samples > 2 && g.hadLoad && g.last.Health == devices.HealthOK && g.last.HealthNote == ""
}

// repeatRest completes a glance, whose compute processes are those of the last sample.
func (g *gpu) repeatRest(s *devices.Sample, computing []devices.Process) {
	last := &g.last
	extra := maps.Clone(last.Extra)
	maps.Copy(extra, s.Extra)
	s.Extra, s.Labels, s.Slowdown, s.TemperatureCelsius = extra, last.Labels, last.Slowdown, last.TemperatureCelsius
	s.PowerLimitWatts, s.FanPercent, s.ClockMHz = last.PowerLimitWatts, last.FanPercent, last.ClockMHz

	if s.Processes = computing; g.buffers.hadOthers {
		s.Processes = g.addOthers(g.calls, g.device, computing)
	}
	samePID := func(a, b devices.Process) bool { return a.PID == b.PID }
	if !isNear(s.UtilizationPercent, g.sharedLoad) || !slices.EqualFunc(s.Processes, last.Processes, samePID) {
		g.readProcessLoads(s)
		return
	}
	for i := range s.Processes {
		s.Processes[i].UtilizationPercent = last.Processes[i].UtilizationPercent
	}
}
