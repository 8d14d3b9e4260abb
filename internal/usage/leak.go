package usage

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	// Memory is followed only from this load up, since loading a model fills it steadily too.
	growthLoad = 10
	// A leak is at least this much growth, in bytes and as a share of the memory held before.
	leakBytes = 512 * units.MiB
	leakShare = 0.06
	// It must go on for this long after the warm-up, and in each of so many parts of that time.
	leakTime  = 14 * time.Second
	leakParts = 6
	// A leak that would take longer than this to fill the memory does no harm.
	leakHorizon = 7 * 24 * time.Hour

	curvePoints = 128
)

// curve is the floor of some memory over time. As it grows longer, its steps grow coarser.
type curve struct {
	points []point
	step   time.Duration
	end    time.Time
	free   devices.Reading[uint64]
}

// point is the least memory in use from its time until the next point's.
type point struct {
	time  time.Time
	bytes uint64
}

func (c *curve) add(now time.Time, bytes uint64, free devices.Reading[uint64]) {
	if now.Before(c.end) {
		*c = curve{}
	}
	c.end, c.free = now, free
	if last := len(c.points) - 1; last >= 0 && now.Sub(c.points[last].time) < c.step {
		c.points[last].bytes = min(c.points[last].bytes, bytes)
		return
	}
	if len(c.points) == curvePoints {
		for i := range curvePoints / 2 {
			c.points[i] = point{c.points[2*i].time, min(c.points[2*i].bytes, c.points[2*i+1].bytes)}
		}
		c.points = c.points[:curvePoints/2]
		c.step = now.Sub(c.points[0].time) / (curvePoints / 2)
	}
	c.points = append(c.points, point{now, bytes})
}

// leak looks at the last three quarters of the curve, which leaves out the warm-up. On a long
// curve it also looks for a leak that began later.
func (c *curve) leak(what, advice string) (Finding, bool) {
	if len(c.points) == 0 {
		return Finding{}, false
	}
	length := c.end.Sub(c.points[0].time) * 3 / 4
	for shortest := leakTime; length >= shortest; length, shortest = length/2, 10*time.Minute {
		grown, over := c.steadyGrowth(length)
		if grown == 0 {
			continue
		}
		rate := float64(grown) / over.Seconds()
		f := Finding{Kind: Leak, Advice: advice, Evidence: fmt.Sprintf("%s grew steadily by %s in %s", what, units.Size(grown), units.Span(over))}
		if free, known := c.free.Get(); known {
			if f.FullInSeconds = math.Ceil(float64(free) / rate); f.FullInSeconds > leakHorizon.Seconds() {
				break
			}
			f.Evidence += ", and will be full in " + span(f.FullInSeconds)
		}
		return f, true
	}
	return Finding{}, false
}

// steadyGrowth returns how much the floor rose at the end of the curve, if it rose from each part
// to the next. Memory that is taken in a few jumps, levels off or is given back fails that.
func (c *curve) steadyGrowth(length time.Duration) (grown uint64, over time.Duration) {
	start := c.end.Add(-length)
	var floors [leakParts]point
	for _, p := range c.points {
		if !p.time.Before(start) {
			floor := &floors[min(p.time.Sub(start)/(length/leakParts), leakParts-1)]
			if floor.time.IsZero() || p.bytes < floor.bytes {
				*floor = p
			}
		}
	}
	// Sparse snapshots may leave a part or two empty.
	rises := slices.DeleteFunc(floors[:], func(p point) bool { return p.time.IsZero() })
	if len(rises) < leakParts-2 {
		return 0, 0
	}
	first, last := rises[0], rises[len(rises)-1]
	if last.bytes < first.bytes+max(leakBytes, uint64(leakShare*float64(first.bytes))) {
		return 0, 0
	}
	grown = last.bytes - first.bytes
	for i := 1; i < len(rises); i++ {
		if rises[i].bytes < rises[i-1].bytes+grown/uint64(len(rises)-1)/3 {
			return 0, 0
		}
	}
	return grown, last.time.Sub(first.time)
}

func span(seconds float64) string { return units.Span(time.Duration(seconds * float64(time.Second))) }
