package fill

import (
	"time"

	"github.com/devtop/devtop/devices"
)

// MinWindow is the shortest time to measure over. Counters move in steps, so less is mostly noise.
const MinWindow = 50 * time.Millisecond

// Counter remembers one counter. The zero value has seen nothing.
type Counter struct {
	value     uint64
	at        time.Time
	perSecond devices.Reading[float64]
}

// Update takes the counter's value now, if it could be read, and returns its growth per second.
// A counter that went back has wrapped or been reset, and starts afresh.
func (c *Counter) Update(value uint64, ok bool) (float64, bool) {
	now := time.Now()
	switch elapsed := now.Sub(c.at); {
	case !ok:
		*c = Counter{}
	case c.at.IsZero() || value < c.value:
		*c = Counter{value: value, at: now}
	case elapsed >= MinWindow:
		*c = Counter{value, now, devices.Known(float64(value-c.value) / elapsed.Seconds())}
	}
	return c.perSecond.Get()
}

// Pending reports whether the counter has a first value and waits for a second.
func (c *Counter) Pending() bool {
	_, known := c.perSecond.Get()
	return !known && !c.at.IsZero()
}

// PercentOf converts a fraction to a percentage within 0 to 100.
func PercentOf(fraction float64) float64 { return min(max(100*fraction, 0), 100) }
