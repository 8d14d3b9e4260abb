package meter

import (
	"maps"
	"os"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/ledger"
)

const (
	// A lock that is older than this when its keeper first sees it was unobserved until then.
	lateKeeper = 5 * time.Second
	// An unchanged sample is shown again this often.
	showInterval = 30 * time.Second
)

// Meter records the use of the user's own locks, and remembers since when their devices are idle.
// What it cannot write is lost, and stops nothing. It is not safe for concurrent use.
type Meter struct {
	// StatusFile is where samples are shown. The first sample opens one if there is none.
	StatusFile *lockfile.StatusFile

	locks     *lockfile.Dir
	tracks    map[subject]*track
	idleSince map[string]time.Time // by key
	still     map[string]lockfile.Stillness
	shown     lockfile.LastSample
}

// New returns a meter that follows these locks.
func New(locks *lockfile.Dir, records ...lockfile.Record) *Meter {
	m := &Meter{locks: locks, tracks: map[subject]*track{}}
	m.Follow(records, time.Now())
	return m
}

// Follow sets the locks that the user has. Those that are no longer among them ended at that time.
func (m *Meter) Follow(records []lockfile.Record, at time.Time) {
	var done []ledger.Entry
	held, keys := map[subject]bool{}, map[string]bool{}
	for _, r := range records {
		for _, e := range ledger.Of(r, time.Time{}) {
			s := subjectOf(e)
			held[s], keys[e.Key] = true, true
			if m.tracks[s] == nil {
				if m.tracks[s] = newTrack(e); time.Since(e.Start) > lateKeeper {
					done = m.tracks[s].extend(time.Now(), usage.Step{}, done)
				}
			}
			if r.Kind == lockfile.Lease {
				m.tracks[s].expires = time.Unix(0, r.Expires)
			}
		}
	}
	for s, t := range m.tracks {
		if !held[s] {
			done = t.close(t.clamp(at), done)
			delete(m.tracks, s)
		}
	}
	maps.DeleteFunc(m.idleSince, func(key string, _ time.Time) bool { return !keys[key] })
	_ = ledger.At(m.locks).Append(done...)
}

// Observe takes in a snapshot.
func (m *Meter) Observe(snapshot *devices.Snapshot) {
	var done []ledger.Entry
	idleSince := map[string]time.Time{}
	for s, t := range m.tracks {
		d := Find(snapshot, s.key)
		done = t.observe(d, t.clamp(snapshot.Time), newestJob(d), done)
		if busy, known := t.last.Busy.Get(); busy {
			idleSince[s.key] = time.Time{}
		} else if known {
			idleSince[s.key] = m.idleSince[s.key]
			if idleSince[s.key].IsZero() || snapshot.Time.Sub(m.shown.Seen) > longestGap {
				idleSince[s.key] = snapshot.Time
			}
		}
	}
	m.idleSince, m.still = idleSince, stillAfter(m.still, snapshot, snapshot.Time.Sub(m.shown.Seen))
	_ = ledger.At(m.locks).Append(done...)
	m.show(snapshot.Time)
}

// newestJob returns when the user's latest hold on the device began, or the zero time.
func newestJob(d *devices.Status) (since time.Time) {
	for i := 0; d != nil && i < len(d.Locks); i++ {
		if c := &d.Locks[i]; c.Kind == devices.ClaimHold && c.UID == os.Geteuid() && c.Since.After(since) {
			since = c.Since
		}
	}
	return since
}

func (m *Meter) show(now time.Time) {
	if now.Sub(m.shown.Seen).Abs() < showInterval && maps.Equal(m.idleSince, m.shown.IdleSince) && len(m.still) == len(m.shown.Processes) {
		return
	}
	m.shown = lockfile.LastSample{Seen: now, IdleSince: maps.Clone(m.idleSince), Processes: m.still}
	if m.StatusFile == nil {
		m.StatusFile, _ = m.locks.OpenStatusFile(lockfile.Hold) // tried again with the next sample
	}
	if m.StatusFile != nil {
		_ = m.StatusFile.Show(m.shown)
	}
}

// IdleSince returns since when every sample has found a device idle, or the zero time.
func (m *Meter) IdleSince(key string) time.Time { return m.idleSince[key] }

// Used says that a device was used between two samples.
func (m *Meter) Used(key string) {
	if !m.idleSince[key].IsZero() {
		m.idleSince[key] = time.Time{}
		m.show(m.shown.Seen)
	}
}

// Close records that the locks ended at that time.
func (m *Meter) Close(at time.Time) {
	m.Follow(nil, at)
	m.StatusFile.Close()
	m.StatusFile = nil
}
