package usage

import "github.com/devtop/devtop/devices"

// Step is what one device did between two looks, by the rules of a [Summary].
type Step struct {
	Busy  devices.Reading[bool]
	Watts devices.Reading[float64]
	// Occupied says that something computes on the device or holds memory there.
	Occupied bool
}

// Steps follows one device, for a caller that wants each step and not their sum. The zero value is ready.
type Steps struct{ energy energy }

// Next takes in a sample that stands for so many seconds.
func (s *Steps) Next(d *devices.Sample, seconds float64) Step {
	if d.Health == devices.HealthStale || d.Health == devices.HealthLost {
		s.energy = energy{}
		return Step{}
	}
	var m moment
	m.readDevice(d)
	if len(d.Processes) > 0 && !Occupied(d) && m[load].Or(100) < heavyLoad { // only a desktop draws
		m[busy] = share(false)
	}
	step := Step{Busy: devices.KnownIf(m[busy].Or(0) > 0, isKnown(m[busy]) || d.Health == devices.HealthAsleep), Watts: d.PowerWatts, Occupied: Occupied(d)}
	s.energy = energy{count: s.energy.count}
	s.energy.add(d, seconds)
	if joules, counted := s.energy.byCounter.Get(); counted && seconds >= shortWindow {
		step.Watts = devices.Known(joules / seconds)
	}
	return step
}

// Occupied reports whether something computes on the device or holds memory there.
func Occupied(d *devices.Sample) bool {
	var drawn uint64
	for i := range d.Processes {
		if !d.Processes[i].Graphics {
			return true
		}
		drawn += d.Processes[i].MemoryBytes.Or(0)
	}
	return !d.SharedMemory && !d.ForeignMemory && d.MemoryUsedBytes.Or(0) >= drawn+occupiedBytes
}
