package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Totals is some usage, in seconds of one whole device. Busy is a part of Observed, which like
// Unlocked, Witnessed and Metered is a part of Held.
type Totals struct {
	Held, Observed, Busy float64
	// Unlocked is use with no lock. Witnessed is known only from what a watcher or root wrote.
	Unlocked, Witnessed float64
	// Metered is the time with a known power, in which Joules were used.
	Metered, Joules float64
	// Waited is in plain seconds, and counts when the wait ended.
	Waited float64
}

// Add adds other to t.
func (t *Totals) Add(other Totals) {
	t.Held += other.Held
	t.Observed += other.Observed
	t.Busy += other.Busy
	t.Unlocked += other.Unlocked
	t.Witnessed += other.Witnessed
	t.Metered += other.Metered
	t.Joules += other.Joules
	t.Waited += other.Waited
}

// tally gathers one month's spans by user and device, and then walks through each one's time.
type tally struct {
	Usage
	zone                 *time.Location
	since, until         int64
	monthStart, monthEnd int64

	spans map[holding][]span
	names map[string]deviceName // by key

	day              *Totals
	dayStart, dayEnd int64
}

type holding struct{ user, key string }

// deviceName is a device's latest ID, and when it had that.
type deviceName struct {
	id   string
	when int64
}

func newTally(q Query) *tally {
	return &tally{
		Usage: Usage{ByUser: map[string]*Totals{}, ByDevice: map[string]*Totals{}, ByDay: map[string]*Totals{}},
		zone:  cmp.Or(q.Zone, time.Local), since: q.Since.UnixMilli(), until: q.Until.UnixMilli(),
		spans: map[holding][]span{}, names: map[string]deviceName{},
	}
}

func (t *tally) addLine(content, author string) {
	if content = strings.TrimRight(content, "\r\n"); content == "" {
		return
	}
	l, valid := parseLine(content)
	if !valid || l.start < t.monthStart || l.end > t.monthEnd {
		t.SkippedLines++
		return
	}
	if l.start < t.since {
		l.start, l.waited = t.since, 0
	}
	if l.end = min(l.end, t.until); l.start >= l.end {
		return
	}
	if l.device != absent && l.start > t.names[l.key].when {
		t.names[l.key] = deviceName{l.device, l.start}
	}
	if l.user == absent {
		l.user = author
	}
	h := holding{l.user, l.key}
	t.spans[h] = append(t.spans[h], l.span)
}

func (t *tally) sumMonth() {
	for h, spans := range t.spans {
		t.walk(spans, totalsOf(t.ByUser, h.user), totalsOf(t.ByDevice, cmp.Or(t.names[h.key].id, h.key)))
	}
	clear(t.spans)
}

func totalsOf(rows map[string]*Totals, name string) *Totals {
	if rows[name] == nil {
		rows[name] = &Totals{}
	}
	return rows[name]
}

// walk goes from each start or end of a span to the next. In between, nothing changes.
func (t *tally) walk(spans []span, user, device *Totals) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	count := func(sum Totals) {
		user.Add(sum)
		device.Add(sum)
		t.day.Add(sum)
	}
	var open []span // by lock
	for now := int64(0); len(spans) > 0 || len(open) > 0; {
		if len(open) == 0 {
			now = spans[0].start
		}
		t.enterDay(now)
		for ; len(spans) > 0 && spans[0].start == now; spans = spans[1:] {
			s := spans[0]
			if s.waited > 0 && !slices.ContainsFunc(open, func(other span) bool { return other.claim == s.claim && other.waited > 0 }) {
				count(Totals{Waited: float64(s.waited) / thousandths})
			}
			at, _ := slices.BinarySearchFunc(open, s, func(a, b span) int { return cmp.Compare(a.claim, b.claim) })
			open = slices.Insert(open, at, s)
		}
		next := t.dayEnd
		if len(spans) > 0 {
			next = min(next, spans[0].start)
		}
		for i := range open {
			next = min(next, open[i].end)
		}
		count(once(open, float64(next-now)/thousandths))
		now = next
		open = slices.DeleteFunc(open, func(s span) bool { return s.end == now })
	}
}

// once counts some seconds in which one user has all these spans on a device. As for the locks, a user
// has the larger of their lease and the sum of their holds. What others saw counts only in place of those.
func once(spans []span, seconds float64) Totals {
	var lease, holds, seen float32
	var counted, load, power *span
	locked, vouched := false, false
	for i := range spans {
		s := &spans[i]
		locked, vouched = locked || s.kind != Unlocked, vouched || !s.witnessed
		switch {
		case s.kind == Lease:
			lease = max(lease, s.part)
		case s.kind != Hold:
			seen = max(seen, s.part)
		case counted == nil || counted.claim != s.claim:
			holds, counted = holds+s.part, s
		}
		if s.busy >= 0 && s.closerThan(load) {
			load = s
		}
		if s.watts >= 0 && s.closerThan(power) {
			power = s
		}
	}
	sum := Totals{Held: seconds * float64(min(cmp.Or(max(lease, holds), seen), 1))}
	if load != nil {
		sum.Observed, sum.Busy = sum.Held, sum.Held*float64(load.busy)
	}
	if power != nil {
		sum.Metered, sum.Joules = sum.Held, sum.Held*float64(power.watts)
	}
	if !locked {
		sum.Unlocked = sum.Held
	}
	if !vouched {
		sum.Witnessed = sum.Held
	}
	return sum
}

// closerThan prefers the readings of a job's keeper to those of a lease's, and both to a watcher's.
func (s *span) closerThan(other *span) bool {
	return other == nil || s.witnessed == other.witnessed && s.kind < other.kind || other.witnessed && !s.witnessed
}

func (t *tally) enterDay(now int64) {
	if now >= t.dayStart && now < t.dayEnd {
		return
	}
	at := time.UnixMilli(now).In(t.zone)
	year, month, day := at.Date()
	end := time.Date(year, month, day+1, 0, 0, 0, 0, t.zone)
	if end.Day() == day { // the clocks jump at midnight
		end = end.Add(time.Hour)
	}
	t.day = totalsOf(t.ByDay, at.Format(time.DateOnly))
	t.dayStart, t.dayEnd = now, max(end.UnixMilli(), now+1)
}
