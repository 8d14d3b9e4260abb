package devices

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	// rateWindow is the time between the two samples that a rate needs.
	rateWindow = 100 * time.Millisecond
	// slowStartNotice is how long a driver may take to start before the user is told why nothing happens.
	slowStartNotice = 2 * time.Second
)

// query is a View with what only this package asks for.
type query struct {
	View
	cpuLoad bool            // worth waiting a rate window for
	only    func(Info) bool // nil for every device; the rest are left unread
	also    func(Info) bool // devices beyond only that are read if they answer soon
	apis    []Type          // secondary back ends to probe even without View.Secondary
	// repeated says that the caller watches the machine, so that its processes are worth remembering.
	repeated bool
	// choosing says that the caller will act on the answer. The waiters at the front are enough for that, but
	// a device that is only late, as on an overloaded machine, must not pass for hung.
	choosing bool
}

// readings is the outcome of one round of driver calls.
type readings struct {
	attributed         bool // its processes have their holds
	primary, secondary []Sample
	problems           []Problem
	failures           []*BackendError
	choosing           bool
	live               bool // for a screen, which must not wait for Slurm
}

// round is one pass over the devices.
type round struct {
	*pool
	query
	began     time.Time
	resampled map[*sensor]bool
	// wake is the earliest deadline that the round still waits for, or zero.
	now, wake time.Time
}

func (p *pool) gather(ctx context.Context, q query) (readings, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watched = p.watched || q.Live
	r := round{pool: p, query: q, began: time.Now(), resampled: map[*sensor]bool{}}
	for {
		if p.ctx.Err() != nil {
			return readings{}, ErrClosed
		}
		if err := ctx.Err(); err != nil {
			return readings{}, err
		}
		if r.advance(); r.wake.IsZero() {
			return r.collect(), nil
		}
		p.sleep(ctx, r.wake)
	}
}

func (r *round) needs(d *driver) bool {
	api, secondary := d.backend.(SecondaryBackend)
	return !secondary || r.Secondary || slices.Contains(r.apis, api.SecondaryType())
}

func (r *round) requires(s *sensor) bool { return r.only == nil || r.only(s.latest.Info) }

func (r *round) reads(s *sensor) bool { return r.requires(s) || r.also != nil && r.also(s.latest.Info) }

func (r *round) detailOf(s *sensor) Detail {
	if slices.Contains(r.Focus, s.latest.Key) ||
		slices.ContainsFunc(s.latest.Parts, func(part Sample) bool { return slices.Contains(r.Focus, part.Key) }) {
		return Slow
	}
	return r.Detail
}

// advance starts the calls that are due, and sets wake. The round is over when that stays zero.
func (r *round) advance() {
	r.now, r.wake = time.Now(), time.Time{}
	for _, d := range r.drivers {
		if r.needs(d) {
			r.awaitStart(d)
		}
		answers := d.progressSince(r.began)
		for _, s := range d.sensors {
			if !r.reads(s) {
				continue
			}
			if !s.busy && r.due(s) {
				r.ask(d, s, r.detailOf(s), r.isOverview())
			}
			if s.busy && !s.hung {
				r.awaitAnswer(d, s, answers)
			}
		}
	}
}

// waitUntil keeps the round going until t, and reports whether that is still to come.
func (r *round) waitUntil(t time.Time) bool {
	if t.After(r.now) && (r.wake.IsZero() || t.Before(r.wake)) {
		r.wake = t
	}
	return t.After(r.now)
}

func (r *round) awaitStart(d *driver) {
	if d.started.IsZero() || d.dueForRetry(r.began) {
		r.probe(d)
	}
	if d.probing && r.waitUntil(r.startDeadline(d)) && !d.probed {
		r.announceSlowStart(d, d.started)
	}
}

// due reports whether to ask s now: for a fresh reading, for more detail, or for a rate's second sample.
func (r *round) due(s *sensor) bool {
	if s.answered.Before(r.began) || s.detail < r.detailOf(s) {
		return true
	}
	if !r.wantsSecond(s) || r.waitUntil(s.answered.Add(rateWindow)) {
		return false
	}
	r.resampled[s] = true
	return true
}

func (r *round) awaitAnswer(d *driver, s *sensor, answers progress) {
	hungAt := d.hungAt(s, answers)
	fresh := r.Fresh && !s.answered.IsZero()
	switch full := s.asked.Add(answerTimeout); {
	case r.Live && !r.Fresh && !s.answered.IsZero(): // its previous reading stands in meanwhile
		hungAt = full
	case (r.choosing || r.Live && fresh) && hungAt.Before(full): // these would rather wait than be wrong
		hungAt = full
	}
	switch {
	case !hungAt.After(r.now):
		s.hung = true
		r.logger.Debug("driver call hangs", "driver", d.name, "device", s.id, "after", r.now.Sub(s.asked).Round(time.Millisecond))
	case r.Live && !fresh:
		r.waitUntil(r.liveDeadline(s, answers))
	case !r.requires(s):
		r.waitUntil(s.asked.Add(stragglerTimeout))
	default:
		if r.waitUntil(hungAt); s.answered.IsZero() {
			r.announceSlowStart(d, s.asked)
		}
	}
}

// announceSlowStart says once why a command has gone quiet. A live caller shows that itself.
func (r *round) announceSlowStart(d *driver, since time.Time) {
	if d.announced || r.watched || r.waitUntil(since.Add(slowStartNotice)) {
		return
	}
	d.announced = true
	message := "waiting for the " + d.name + " driver to start"
	if d.name == backendNames[CUDA] {
		message += ", which can take a minute if persistence mode is off (root turns it on with nvidia-smi -pm 1)"
	}
	r.logger.Warn(message)
}

func (r *round) wantsSecond(s *sensor) bool {
	return s.latest.NeedsSecond && !r.Live && !r.resampled[s] && (r.cpuLoad || s.id != cpuID)
}

func (r *round) collect() readings {
	out := readings{choosing: r.choosing}
	for _, d := range r.drivers {
		switch {
		case !r.needs(d) && !d.probed:
		case !d.probed:
			const starting = "the driver has not finished starting"
			out.problems = append(out.problems, Problem{Source: d.name, Message: starting, Pending: time.Since(d.started) < driverStartTimeout})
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
			case s.hung:
				sample = s.stale("the driver is not answering")
			case s.answered.IsZero():
				sample = s.stale("the driver has not answered yet")
			}
			parts := sample.Parts
			sample.Parts = nil
			*list = append(append(*list, sample), parts...)
		}
	}
	if r.Live && len(out.primary) == 1 {
		r.startSecondary()
	}
	return out
}

// startSecondary starts the secondary back ends, without waiting, if the machine has a GPU that no
// other back end knows. Elsewhere they would only cost memory and wake sleeping cards.
func (r *round) startSecondary() {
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
