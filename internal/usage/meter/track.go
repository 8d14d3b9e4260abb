// Package meter turns snapshots into the ledger's entries: a keeper's of its owner's locks, and a
// watcher's of the use that no keeper reports.
package meter

import (
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/ledger"
)

const (
	// A sample speaks for no more time than this. A longer gap, as when a laptop sleeps, is unobserved.
	longestGap = lockfile.SampleLife
	// An entry is written once it is four times as long as all before it, within these limits.
	shortestEntry, longestEntry = 2 * time.Second, 15 * time.Minute
)

// track follows one user's use of one device, and cuts it into entries.
type track struct {
	// entry is the one being made. It ends where the last sample did.
	entry ledger.Entry
	began time.Time
	// expires is when a lease ends by itself.
	expires           time.Time
	last              usage.Step
	busy, joules      float64 // busy is in seconds
	observed, metered bool    // whether the entry has a load, and a power
}

func newTrack(first ledger.Entry) *track {
	first.End = first.Start
	return &track{entry: first, began: first.Start}
}

// observe takes in a sample of the device, which is nil if it was not found. It speaks for the
// time since the one before, or since changed if a job began then. Finished entries are added to done.
func (t *track) observe(d *devices.Status, at, changed time.Time, done []ledger.Entry) []ledger.Entry {
	gap := at.Sub(t.entry.End)
	if gap <= 0 {
		return done
	}
	if gap > longestGap {
		done = t.extend(at, usage.Step{}, done)
		t.last = usage.Step{}
	}
	var step usage.Step
	if d != nil {
		step = t.last.Next(&d.Sample, at.Sub(t.entry.End).Seconds())
	}
	if _, sampled := t.last.Busy.Get(); sampled && step.Occupied && !t.last.Occupied && changed.Before(at) {
		done = t.extend(changed, t.last, done)
	}
	done = t.extend(at, step, done)
	if t.last = step; at.Sub(t.entry.Start) >= min(max(4*t.entry.Start.Sub(t.began), shortestEntry), longestEntry) {
		done = t.cut(done)
	}
	return done
}

// extend lengthens the entry, or starts another if the step is of a different sort. So an entry is
// observed or not as a whole, and a job's time is never averaged with the idle time round it.
func (t *track) extend(to time.Time, step usage.Step, done []ledger.Entry) []ledger.Entry {
	seconds := to.Sub(t.entry.End).Seconds()
	if seconds <= 0 {
		return done
	}
	busy, observed := step.Busy.Get()
	watts, metered := step.Watts.Get()
	if observed != t.observed || metered != t.metered || step.Occupied != t.last.Occupied {
		done = t.cut(done)
	}
	t.observed, t.metered = observed, metered
	t.entry.End, t.joules = to, t.joules+watts*seconds
	if busy {
		t.busy += seconds
	}
	return done
}

func (t *track) cut(done []ledger.Entry) []ledger.Entry {
	e := t.entry
	seconds := e.End.Sub(e.Start).Seconds()
	if seconds <= 0 {
		return done
	}
	e.Busy, e.Watts = ledger.Unknown, ledger.Unknown
	if t.observed {
		e.Busy = min(t.busy/seconds, 1)
	}
	if t.metered {
		e.Watts = t.joules / seconds
	}
	t.entry.Start, t.entry.Waited = e.End, 0
	t.busy, t.joules = 0, 0
	return append(done, e)
}

// close ends the track. The last sample also speaks for the short time after it.
func (t *track) close(at time.Time, done []ledger.Entry) []ledger.Entry {
	step := t.last
	if at.Sub(t.entry.End) > longestGap {
		step = usage.Step{}
	} else if at.Before(t.entry.End) && at.After(t.entry.Start) { // a sample came after the end
		kept := at.Sub(t.entry.Start).Seconds() / t.entry.End.Sub(t.entry.Start).Seconds()
		t.entry.End = at
		t.busy, t.joules = t.busy*kept, t.joules*kept
	}
	return t.cut(t.extend(at, step, done))
}

// clamp returns at, or the end of a lease that had expired by then.
func (t *track) clamp(at time.Time) time.Time {
	if !t.expires.IsZero() && t.expires.Before(at) {
		return t.expires
	}
	return at
}

// subject is what a track is about.
type subject struct {
	kind      ledger.Kind
	user, key string
	claim     int64
	part      float64
}

func subjectOf(e ledger.Entry) subject { return subject{e.Kind, e.User, e.Key, e.Claim, e.Part} }

// Find returns the device with that key, or nil.
func Find(s *devices.Snapshot, key string) *devices.Status {
	for i := range s.Devices {
		if s.Devices[i].Key == key {
			return &s.Devices[i]
		}
	}
	return nil
}
