package ledger

import (
	"maps"
	"sync"
	"time"
)

const (
	counterInterval = 5 * time.Second
	// Entries for a time come until the longest lease that covers it has ended.
	settlingTime = 8 * 24 * time.Hour
)

// Counter keeps each user's totals since it was made, which never fall. It is safe for concurrent use.
type Counter struct {
	ledger Ledger

	mu              sync.Mutex
	settled, latest map[string]Totals
	settledTo, read time.Time
}

// Counter returns a counter that starts now.
func (l Ledger) Counter() *Counter {
	return &Counter{ledger: l, settled: map[string]Totals{}, settledTo: time.Now()}
}

// ByUser returns the totals, which it renews every 5 s at most. The caller must not change them.
func (c *Counter) ByUser() map[string]Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if now.Sub(c.read) < counterInterval {
		return c.latest
	}
	addUpTo := func(until time.Time, to map[string]Totals) {
		for user, more := range c.ledger.Tally(Query{Since: c.settledTo, Until: until}).ByUser {
			more.Add(to[user])
			to[user] = *more
		}
	}
	if old := now.Add(-settlingTime); old.Sub(c.settledTo) > 24*time.Hour {
		addUpTo(old, c.settled)
		c.settledTo = old
	}
	totals := maps.Clone(c.settled)
	addUpTo(now, totals)
	for user, was := range c.latest {
		t := totals[user]
		totals[user] = Totals{
			max(t.Held, was.Held), max(t.Observed, was.Observed), max(t.Busy, was.Busy), max(t.Unlocked, was.Unlocked),
			max(t.Witnessed, was.Witnessed), max(t.Metered, was.Metered), max(t.Joules, was.Joules), max(t.Waited, was.Waited),
		}
	}
	c.latest, c.read = totals, now
	return totals
}
