package devices

import (
	"time"

	"github.com/devtop/devtop/internal/naming"
)

// A driver call cannot be cancelled, so each has two deadlines. When the first passes, a live look
// (one that will be repeated soon) goes on without the answer. When the second passes, the call
// counts as hung: its device is stale, and no later look waits for it.
const (
	// With persistence mode off, starting NVIDIA's driver and then each GPU takes many seconds.
	driverStartTimeout = 90 * time.Second
	firstAnswerTimeout = 60 * time.Second
	answerTimeout      = 2 * time.Second
	// Once other devices of its back end have answered, a silent one gets only this much more,
	// unless they were slow too.
	stragglerTimeout = 500 * time.Millisecond
	// A GPU that is in use answers at once, while each idle one beside it may need starting.
	coldStragglerTimeout = 15 * time.Second

	liveStartTimeout     = time.Second
	liveTimeout          = 100 * time.Millisecond
	liveStragglerTimeout = 50 * time.Millisecond

	// A back end that found nothing is asked again, since a driver may load after devtop starts.
	brokenRetryInterval = 5 * time.Second
	absentRetryInterval = 20 * time.Second
)

// progress is how far a back end has come with a group of calls.
type progress struct {
	last    time.Time     // when one last returned; zero if none has
	slowest time.Duration // the longest that one took
	cold    bool          // a device said that the driver does not keep idle ones started
}

func (p *progress) add(s *sensor) {
	if s.answered.After(p.last) {
		p.last = s.answered
	}
	p.slowest = max(p.slowest, s.answered.Sub(s.asked))
	p.cold = p.cold || s.latest.Labels[naming.PersistenceMode] == naming.Disabled
}

// progressSince sums up the answers that d has given since a round began.
func (d *driver) progressSince(began time.Time) (p progress) {
	for _, s := range d.sensors {
		if !s.busy && s.answered.After(began) {
			p.add(s)
		}
	}
	return p
}

// hungAt returns when the call in flight for s counts as hung.
func (d *driver) hungAt(s *sensor, round progress) time.Time {
	if s.answered.IsZero() {
		return d.firstContact.firstCallHungAt(s)
	}
	if round.last.Before(s.asked) {
		return s.asked.Add(answerTimeout)
	}
	return round.last.Add(min(max(stragglerTimeout, 2*round.slowest), answerTimeout))
}

// firstCallHungAt waits for as long as a driver that starts its devices one by one keeps going.
func (p progress) firstCallHungAt(s *sensor) time.Time {
	if p.last.Before(s.asked) {
		return s.asked.Add(firstAnswerTimeout)
	}
	least := stragglerTimeout
	if p.cold {
		least = coldStragglerTimeout
	}
	return p.last.Add(min(max(least, 2*p.slowest), firstAnswerTimeout))
}

// liveDeadline returns when a live look goes on without the answer for s.
func (r *round) liveDeadline(s *sensor, round progress) time.Time {
	switch {
	case !s.answered.IsZero(): // its previous reading can stand in
		return s.asked.Add(liveTimeout)
	case round.last.IsZero(): // an empty first frame is worse than a late one
		return s.asked.Add(liveStartTimeout)
	case s.asked.After(r.began):
		return round.last.Add(max(liveStragglerTimeout, round.slowest))
	}
	return s.asked // an earlier look has already waited for it
}

// startDeadline returns when a look goes on without a back end whose Probe has not returned.
func (r *round) startDeadline(d *driver) time.Time {
	switch retry := d.probed; {
	case r.Live && retry:
		return d.started.Add(liveTimeout)
	case retry:
		return d.started.Add(stragglerTimeout)
	case r.Live:
		return d.started.Add(liveStartTimeout)
	}
	return d.started.Add(driverStartTimeout)
}
