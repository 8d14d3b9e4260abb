package meter

import (
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/usage/ledger"
)

const (
	// UnknownUser stands for whoever uses a device whose processes cannot be identified.
	UnknownUser = "(unknown)"

	samplesInterval = 10 * time.Second
)

// Watcher records what a monitor or an exporter sees of use with no lock, and of locks whose
// keepers do not report. It is safe for concurrent use.
type Watcher struct {
	locks *lockfile.Dir

	mu          sync.Mutex
	tracks      map[subject]*track // nil once closed
	last        time.Time
	samples     []lockfile.LastSample
	samplesRead time.Time

	still  map[string]lockfile.Stillness
	status *lockfile.StatusFile // nil until a process is idle
	shown  time.Time
}

// Watch returns a watcher of the machine with these locks.
func Watch(locks *lockfile.Dir) *Watcher { return &Watcher{locks: locks, tracks: map[subject]*track{}} }

// Last returns the time of the latest snapshot.
func (w *Watcher) Last() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last
}

// Observe takes in a snapshot. It ignores one that is a little older than the last.
func (w *Watcher) Observe(snapshot *devices.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, before := snapshot.Time, w.last
	gap := now.Sub(before)
	switch {
	case w.tracks == nil || gap <= 0 && gap > -time.Minute:
		return
	case gap < 0 || gap > longestGap:
		w.endUnseen(now, nil)
		before = now
	}
	if w.last = now; snapshot.Simulated != "" { // the demo makes up its own past
		return
	}
	w.showStill(snapshot, gap)
	var done []ledger.Entry
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		for _, e := range w.uses(d, now) {
			s := subjectOf(e)
			if w.tracks[s] == nil {
				if e.Start.Before(before) || e.Start.After(now) {
					e.Start = before
				}
				w.tracks[s] = newTrack(e)
			}
			done = w.tracks[s].observe(d, now, time.Time{}, done)
		}
	}
	w.endUnseen(now, done)
}

// showStill lets others see since when each process has been idle.
func (w *Watcher) showStill(snapshot *devices.Snapshot, gap time.Duration) {
	count := len(w.still)
	w.still = stillAfter(w.still, snapshot, gap.Abs())
	if len(w.still) == 0 || len(w.still) == count && snapshot.Time.Sub(w.shown).Abs() < samplesInterval {
		return
	}
	if w.shown = snapshot.Time; w.status == nil || !w.status.Exists() {
		w.status.Close()
		_ = w.locks.Ensure()
		w.status, _ = w.locks.OpenStatusFile(lockfile.Watcher) // tried again with a later sample
	}
	if w.status != nil {
		_ = w.status.Show(lockfile.LastSample{Seen: snapshot.Time, Processes: w.still})
	}
}

// endUnseen ends the tracks that the snapshot of that time has not extended, and writes what is finished.
func (w *Watcher) endUnseen(now time.Time, done []ledger.Entry) {
	for s, t := range w.tracks {
		if !t.entry.End.Equal(now) {
			done = t.cut(done)
			delete(w.tracks, s)
		}
	}
	if len(done) > 0 {
		_, _ = w.locks.Ensure(), ledger.At(w.locks).Append(done...) // doctor names a ledger that cannot be written
	}
}

// Close writes what is left.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endUnseen(time.Time{}, nil)
	w.status.Close()
	w.tracks, w.status = nil, nil
}

// uses returns an entry for each user of the device whom no keeper speaks for. Its Start is the
// earliest that the use can have begun. A locked device counts for its holders, whoever runs on it.
func (w *Watcher) uses(d *devices.Status, now time.Time) (uses []ledger.Entry) {
	of := func(kind ledger.Kind, user string, start time.Time) *ledger.Entry {
		i := slices.IndexFunc(uses, func(e ledger.Entry) bool { return e.User == user })
		if i < 0 {
			i, uses = len(uses), append(uses, ledger.Entry{Kind: kind, User: user, Device: d.ID, Key: d.Key, Start: start})
		}
		return &uses[i]
	}
	if d.Mismatch == devices.MismatchUnlocked {
		for i := range d.Processes {
			if user, known := d.Processes[i].User.Get(); known && !d.Processes[i].Graphics {
				of(ledger.Unlocked, user, d.Processes[i].Started)
			}
		}
		if len(uses) == 0 {
			of(ledger.Unlocked, UnknownUser, time.Time{})
		}
		for i := range uses {
			uses[i].Part = 1 / float64(len(uses))
		}
	}
	for _, kind := range []devices.ClaimKind{devices.ClaimHold, devices.ClaimLease} {
		for i := range d.Locks {
			c := &d.Locks[i]
			if c.Kind != kind || !slices.Contains(c.Devices, d.ID) || w.reported(c.UID, d.Key, now) {
				continue
			}
			e, part := of(ledger.Locked, c.User, c.Since), lockfile.PartOf(int64(c.ShareBytes), int64(d.MemoryTotalBytes.Or(0)))
			if kind == devices.ClaimHold {
				part = min(e.Part+part, 1)
			}
			e.Part = max(e.Part, part)
		}
	}
	return uses
}

// reported says whether a keeper of the user's looks at the device, which keeps the ledger small.
func (w *Watcher) reported(uid int, key string, now time.Time) bool {
	if now.Sub(w.samplesRead).Abs() >= samplesInterval {
		w.samples, w.samplesRead = w.locks.LastSamples(), now
	}
	return slices.ContainsFunc(w.samples, func(s lockfile.LastSample) bool {
		_, seen := s.IdleSince[key]
		return seen && s.UID == uid
	})
}
