package usage

import (
	"math"

	"github.com/devtop/devtop/devices"
)

// shortWindow is in seconds.
const shortWindow = 60

// energy adds up a device's joules in two ways. Its own counter misses nothing between snapshots,
// but may be some seconds old, so power × time is better for a short window.
type energy struct {
	count              devices.Reading[float64] // at the last snapshot
	byCounter, byPower devices.Reading[float64]
}

func (e *energy) add(d *devices.Sample, seconds float64) {
	before, hadCount := e.count.Get()
	e.count = extra(d, "energy_joules")
	if seconds == 0 {
		return
	}
	watts, hasPower := d.PowerWatts.Get()
	joules := devices.KnownIf(watts*seconds, hasPower)
	e.byPower = AddKnown(e.byPower, joules)
	// The counter starts again when the driver does.
	if now, hasCount := e.count.Get(); hadCount && hasCount && now >= before {
		joules = devices.Known(now - before)
	}
	e.byCounter = AddKnown(e.byCounter, joules)
}

func (e *energy) joules(seconds float64) devices.Reading[float64] {
	joules, known := e.byPower.Get()
	if !known || seconds >= shortWindow {
		joules, known = e.byCounter.Get()
	}
	return devices.KnownIf(math.Round(joules), known)
}
