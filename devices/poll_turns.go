package devices

import (
	"context"
	"time"
)

// A monitor's quick devices take turns on one thread, because a thread for each costs more CPU
// time than their readings do. The round that waits for them is the watchdog.
const (
	// A device whose last sample took this long gets a thread of its own.
	slowSample = 25 * time.Millisecond
	// So does each device that has not had its turn by this time, as behind one that has just hung.
	turnsTimeout = 150 * time.Millisecond
)

// overviewAge is when an overview renews the readings that it need not take each time. It lies half a
// refresh under the 5 s that they may be old.
const overviewAge = 4500 * time.Millisecond

// isOverview reports whether the view is a monitor's, which shows little and looks again soon.
func (v View) isOverview() bool { return v.Live && !v.Fresh && v.Detail == Brief }

// overviewSampler is a back end that can spare a monitor some calls. SampleOverview is a brief sample in which only
// load, memory, power and processes are sure to be new. The rest may be 5 s old.
type overviewSampler interface {
	SampleOverview(ctx context.Context, device Info) (Sample, error)
}

// turn is one device's place in the line.
type turn struct {
	driver *driver
	sensor *sensor
}

// isOverviewOf reports whether the round reads s only for a monitor's overview.
func (r *round) isOverviewOf(s *sensor) bool { return r.isOverview() && r.detailOf(s) == Brief }

// awaitsTurn reports whether s, which is due, is left to the line.
func (r *round) awaitsTurn(s *sensor) bool {
	quick := !s.answered.IsZero() && s.answered.Sub(s.asked) < slowSample
	return quick && r.isOverviewOf(s) && r.waitUntil(r.began.Add(turnsTimeout))
}

// askInTurn reads the devices one after another, and wakes the round only at the end. It passes
// over those that have been asked meanwhile.
func (p *pool) askInTurn(line []turn, began time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.wakeSleepers()
	for _, t := range line {
		if t.sensor.busy || !t.sensor.answered.Before(began) || p.ctx.Err() != nil {
			continue
		}
		work, finish := p.sampling(t.driver, t.sensor, Brief, true)
		t.driver.inFlight++
		p.mu.Unlock()
		err := p.perform(t.driver, "sample "+t.sensor.id, work)
		p.mu.Lock()
		p.returned(t.driver, finish, err)
	}
}
