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
	if hasPower {
		e.byPower = devices.Known(e.byPower.Or(0) + watts*seconds)
	}
	// The counter starts again when the driver does.
	if now, hasCount := e.count.Get(); hadCount && hasCount && now >= before {
		e.byCounter = devices.Known(e.byCounter.Or(0) + now - before)
	} else if hasPower {
		e.byCounter = devices.Known(e.byCounter.Or(0) + watts*seconds)
	}
}

func (e *energy) joules(seconds float64) devices.Reading[float64] {
	joules, known := e.byPower.Get()
	if !known || seconds >= shortWindow {
		joules, known = e.byCounter.Get()
	}
	return devices.KnownIf(math.Round(joules), known)
}
