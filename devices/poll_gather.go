package devices

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// How long a look waits. The live figures keep a screen moving; the others keep a slow driver
// from being taken for a hung one.
const (
	probePatience     = 15 * time.Second
	answerPatience    = 2 * time.Second
	stragglerPatience = 500 * time.Millisecond // once the back end's other devices have answered

	liveStartPatience     = time.Second
	livePatience          = 100 * time.Millisecond
	liveStragglerPatience = 50 * time.Millisecond

	rateWindow = 100 * time.Millisecond
)

// query is a View with what only this package asks for.
type query struct {
	View
	cpuLoad bool            // worth waiting a rate window for
	only    func(Info) bool // nil for every device; the rest are left unread
	apis    []Type          // secondary back ends to probe even without View.Secondary
	// frontOfQueue says that the waiters at the front are enough, as they are for choosing.
	frontOfQueue bool
}

// readings is the outcome of one round of driver calls.
type readings struct {
	primary, secondary []Sample
	problems           []Problem
	failures           []*BackendError
	frontOfQueue       bool
}

// round is one pass over the devices.
type round struct {
	*pool
	query
	began     time.Time
	resampled map[*sensor]bool
}

func (p *pool) gather(ctx context.Context, q query) (readings, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := round{pool: p, query: q, began: time.Now(), resampled: map[*sensor]bool{}}
	for {
		if p.ctx.Err() != nil {
			return readings{}, ErrClosed
		}
		if err := ctx.Err(); err != nil {
			return readings{}, err
		}
		wake := r.advance()
		if wake.IsZero() {
			return r.collect(), nil
		}
		p.sleep(ctx, wake)
	}
}

func (r *round) needs(d *driver) bool {
	api, secondary := d.backend.(SecondaryBackend)
	return !secondary || r.Secondary || slices.Contains(r.apis, api.SecondaryType())
}

func (r *round) reads(s *sensor) bool { return r.only == nil || r.only(s.latest.Info) }

func (r *round) detailOf(s *sensor) Detail {
	if slices.Contains(r.Focus, s.latest.Key) ||
		slices.ContainsFunc(s.latest.Parts, func(part Sample) bool { return slices.Contains(r.Focus, part.Key) }) {
		return Slow
	}
	return r.Detail
}

// advance starts the calls that are due, and returns when to look again, or zero if the round is over.
func (r *round) advance() (wake time.Time) {
	now := time.Now()
	waitUntil := func(t time.Time) bool {
		if t.After(now) && (wake.IsZero() || t.Before(wake)) {
			wake = t
		}
		return t.After(now)
	}
	for _, d := range r.drivers {
		if r.needs(d) && !d.probed {
			r.probe(d)
			if r.Live {
				waitUntil(d.started.Add(liveStartPatience))
			} else {
				waitUntil(d.started.Add(probePatience))
			}
		}
		lastAnswer, slowest := r.progress(d)
		for _, s := range d.sensors {
			if !r.reads(s) {
				continue
			}
			if !s.busy {
				switch {
				case s.answered.Before(r.began) || s.detail < r.detailOf(s):
				case !r.wantsSecond(s) || waitUntil(s.answered.Add(rateWindow)):
					continue
				default:
					r.resampled[s] = true
				}
				r.ask(d, s, r.detailOf(s))
			}
			if !s.overdue && !waitUntil(r.deadline(s, lastAnswer, slowest)) {
				s.overdue = !r.Live || now.Sub(s.asked) > answerPatience
			}
		}
	}
	return wake
}

func (r *round) wantsSecond(s *sensor) bool {
	return s.latest.NeedsSecond && !r.Live && !r.resampled[s] && (r.cpuLoad || s.id != cpuID)
}

// progress returns when one of d's devices last answered in this round, and the longest that one took.
func (r *round) progress(d *driver) (last time.Time, slowest time.Duration) {
	for _, s := range d.sensors {
		if !s.busy && s.answered.After(r.began) {
			if slowest = max(slowest, s.answered.Sub(s.asked)); s.answered.After(last) {
				last = s.answered
			}
		}
	}
	return last, slowest
}

func (r *round) deadline(s *sensor, lastAnswer time.Time, slowest time.Duration) time.Time {
	switch {
	case r.Live && !s.answered.IsZero():
		return s.asked.Add(livePatience)
	case r.Live && lastAnswer.IsZero():
		return s.asked.Add(liveStartPatience)
	case r.Live && s.asked.After(r.began):
		return lastAnswer.Add(max(liveStragglerPatience, slowest))
	case r.Live:
		return s.asked
	case lastAnswer.Before(s.asked):
		return s.asked.Add(answerPatience)
	}
	return lastAnswer.Add(min(answerPatience, max(stragglerPatience, 2*slowest)))
}

func (r *round) collect() readings {
	out := readings{frontOfQueue: r.frontOfQueue}
	for _, d := range r.drivers {
		switch {
		case !r.needs(d) && !d.probed:
		case !d.probed:
			const starting = "the driver has not finished starting"
			out.problems = append(out.problems, Problem{Source: d.name, Message: starting, Pending: time.Since(d.started) < probePatience})
			out.failures = append(out.failures, &BackendError{d.name, errors.New(starting)})
		case d.err != nil && r.needs(d):
			out.problems = append(out.problems, Problem{Source: d.name, Message: d.err.Error(), Absent: errors.Is(d.err, ErrAbsent)})
			out.failures = append(out.failures, &BackendError{d.name, d.err})
		}
		list := &out.primary
		if _, secondary := d.backend.(SecondaryBackend); secondary {
			list = &out.secondary
		}
		for _, s := range d.sensors {
			sample := s.latest
			switch {
			case !r.reads(s):
				sample = s.stale("not read")
			case s.busy && (s.overdue || s.answered.IsZero()):
				sample = s.stale("the driver is not answering")
			}
			parts := sample.Parts
			sample.Parts = nil
			*list = append(append(*list, sample), parts...)
		}
	}
	if r.Live && len(out.primary) == 1 {
		r.lookFurther()
	}
	return out
}

// lookFurther starts the secondary back ends, without waiting, if the machine has a GPU that no
// other back end knows. Elsewhere they would only cost memory and wake sleeping cards.
func (r *round) lookFurther() {
	var unstarted []*driver
	for _, d := range r.drivers {
		if d.started.IsZero() {
			unstarted = append(unstarted, d)
		} else if !d.probed {
			return
		}
	}
	if len(unstarted) > 0 && (len(sysfs.Sys("class/drm").Glob("renderD*")) > 0 || sysfs.Sys("class/misc").Has("dxg")) {
		for _, d := range unstarted {
			r.probe(d)
		}
	}
}
