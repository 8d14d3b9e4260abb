package devices

import (
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

// samplesInterval is how often a System that keeps looking reads what the keepers have seen.
const samplesInterval = 10 * time.Second

// idleMemory adds what the holders' keepers remember to what a System has seen itself.
type idleMemory struct {
	mu      sync.Mutex
	samples []lockfile.LastSample
	readAt  time.Time
	busyAt  map[string]time.Time // when this System last saw a locked device at work, by key
}

// recall moves each idle device's IdleSince back as far as its keepers have seen it idle.
func (m *idleMemory) recall(locks *lockfile.Dir, s *Snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range s.Devices {
		d := &s.Devices[i]
		switch {
		case len(d.Locks) == 0 || d.Mismatch == MismatchIntruder:
		case d.UtilizationPercent.Or(0) > 0:
			if m.busyAt == nil {
				m.busyAt = map[string]time.Time{}
			}
			m.busyAt[d.Key] = s.Time
		case d.UtilizationPercent.known || d.Health == HealthAsleep:
			if s.Time.Sub(m.readAt).Abs() >= samplesInterval {
				m.samples, m.readAt = locks.LastSamples(), s.Time
			}
			since := m.idleSince(d)
			if since.IsZero() || m.busyAt[d.Key].After(since) {
				continue
			}
			// A renewed lease is young, but its device has been idle for longer.
			if d.Mismatch == MismatchIdle && since.Before(d.IdleSince) || d.Mismatch == "" && s.Time.Sub(since) >= startingTime {
				d.Mismatch, d.IdleSince = MismatchIdle, since
			}
		}
	}
}

// idleSince returns the latest time that a holder's keeper gives, or the zero time if one saw it busy.
func (m *idleMemory) idleSince(d *Status) (latest time.Time) {
	for _, sample := range m.samples {
		since, seen := sample.IdleSince[d.Key]
		switch {
		case !seen || !slices.ContainsFunc(d.Locks, func(c Claim) bool { return c.UID == sample.UID }):
		case since.IsZero():
			return since
		case since.After(latest):
			latest = since
		}
	}
	return latest
}
