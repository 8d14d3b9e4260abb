package usage

import "github.com/devtop/devtop/devices"

// Step is what one device did between two samples, by the rules of a [Summary]. The zero value knows nothing.
type Step struct {
	Busy  devices.Reading[bool]
	Watts devices.Reading[float64]
	// Occupied says that something computes on the device or holds memory there.
	Occupied bool

	energy energy
}

// Next returns the step after s, from a sample that stands for so many seconds.
func (s Step) Next(d *devices.Sample, seconds float64) Step {
	if isOld(d) {
		return Step{}
	}
	var m moment
	m.readDevice(d)
	next := Step{devices.KnownIf(m[busy].Or(0) > 0, isKnown(m[busy])), d.PowerWatts, Occupied(d), energy{count: s.energy.count}}
	next.energy.add(d, seconds)
	if joules, counted := next.energy.byCounter.Get(); counted && seconds >= shortWindow {
		next.Watts = devices.Known(joules / seconds)
	}
	return next
}
