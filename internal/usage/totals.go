package usage

import (
	"math"

	"github.com/devtop/devtop/devices"
)

// mean weighs each value by the time it stands for, so the sampling interval does not matter.
type mean struct{ sum, seconds float64 }

func (m *mean) add(r devices.Reading[float64], seconds float64) {
	if value, known := r.Get(); known {
		m.sum, m.seconds = m.sum+value*seconds, m.seconds+seconds
	}
}

func (m mean) rounded() devices.Reading[float64] {
	return devices.KnownIf(tenths(m.sum/m.seconds), m.seconds > 0)
}

// exact drops the error of the sums, or a steady reading at a rule's limit would fall on either side of it.
func (m mean) exact() float64 { return math.Round(1e6*m.sum/m.seconds) / 1e6 }

func tenths(x float64) float64 { return math.Round(x*10) / 10 }

// totals is the means of all signals over some time.
type totals struct {
	seconds float64
	samples int
	means   [signals]mean
}

func (t *totals) add(values *moment, seconds float64) {
	t.seconds += seconds
	t.samples++
	for s, value := range values {
		t.means[s].add(value, seconds)
	}
}

func (t *totals) merge(other *totals) {
	t.seconds += other.seconds
	t.samples += other.samples
	for s, m := range &other.means {
		t.means[s].sum += m.sum
		t.means[s].seconds += m.seconds
	}
}

// of returns a signal's mean, or NaN if it was known for under half of the time. Every comparison
// with NaN is false, so a rule written as "signal passes limit" cannot fire on a missing reading.
func (t *totals) of(s signal) float64 {
	m := t.means[s]
	if m.seconds == 0 || m.seconds < t.seconds/2 {
		return math.NaN()
	}
	return m.exact()
}

// underLoad is [totals.of] for a signal that is read only while the device is loaded.
func (t *totals) underLoad(s signal) float64 {
	m := t.means[s]
	if m.seconds < shortestSeconds || m.seconds < t.seconds/10 {
		return math.NaN()
	}
	return m.exact()
}

func known(x float64) bool { return !math.IsNaN(x) }

// period is some time in three parts: before the first work, from the first work to the last, and after it.
type period struct{ before, work, after totals }

func (p *period) add(values *moment, seconds float64) {
	switch {
	case values[busy].Or(0) > 0:
		if p.after.samples > 0 {
			p.work.merge(&p.after)
			p.after = totals{}
		}
		p.work.add(values, seconds)
	case p.work.samples == 0:
		p.before.add(values, seconds)
	default:
		p.after.add(values, seconds)
	}
}

// extend appends the period that followed.
func (p *period) extend(next *period) {
	switch {
	case p.work.samples == 0:
		p.before.merge(&next.before)
		p.work, p.after = next.work, next.after
	case next.work.samples == 0:
		p.after.merge(&next.before)
	default:
		p.work.merge(&p.after)
		p.work.merge(&next.before)
		p.work.merge(&next.work)
		p.after = next.after
	}
}

func (p *period) whole() totals {
	all := p.before
	all.merge(&p.work)
	all.merge(&p.after)
	return all
}
