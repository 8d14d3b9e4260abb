package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
)

const (
	// Live judges the last few parts, each at least this long and of at least two snapshots.
	partLength = 10 * time.Second
	liveParts  = 3
	judgeEvery = 2 * time.Second
	// A new diagnosis is shown once it has held for this long: briefly when work starts or ends,
	// and longer in between, where a job may lie just at a rule's limit.
	quickSettle, slowSettle = 8 * time.Second, 20 * time.Second
	// One that has not been true for this long is withdrawn, even if no other has settled.
	staleTime = time.Minute
)

// Live keeps each device's present diagnosis, for a screen or a metric. It judges the last 30 to
// 40 seconds, and looks further back for leaks and hangs. The zero value is ready.
// It is not safe for concurrent use.
type Live struct {
	window    Window
	partBegan time.Time
	partCount int // snapshots
	judged    time.Time
}

type liveDevice struct {
	parts            [liveParts]period // oldest first
	shown, next      Diagnosis
	confirmed, since time.Time // when shown was last true, and when next first was
}

// Add takes in a snapshot. One that is older than the last, or comes after an outage, starts afresh.
func (l *Live) Add(snapshot *devices.Snapshot) {
	now := snapshot.Time
	trial := l.window
	if _, outage := trial.advance(now); l.window.tracks == nil || outage || now.Before(l.window.last) {
		*l = Live{partBegan: now, window: Window{interval: trial.interval}}
	}
	l.window.Add(snapshot)
	if now.Sub(l.judged) >= judgeEvery {
		l.judged = now
		maps.DeleteFunc(l.window.tracks, func(key string, _ *track) bool {
			return !slices.ContainsFunc(snapshot.Devices, func(d devices.Status) bool { return cmp.Or(d.Key, d.ID) == key })
		})
		l.judge(now)
	}
	if l.partCount++; l.partCount >= 2 && now.Sub(l.partBegan) >= partLength {
		l.partBegan, l.partCount = now, 0
		for _, t := range l.window.tracks {
			if d := t.live; d != nil {
				copy(d.parts[:], d.parts[1:])
				d.parts[liveParts-1], t.period = t.period, period{}
			}
		}
	}
}

// Of returns the settled diagnosis of the device with that key. Until there is one, it is Unknown.
func (l *Live) Of(key string) Diagnosis {
	if t := l.window.tracks[key]; t != nil && t.live != nil {
		return t.live.shown
	}
	return unsettled()
}

func unsettled() Diagnosis { return unknown("not watched for long enough") }

func (l *Live) judge(now time.Time) {
	tracks := l.window.sorted()
	cases := make([]evidence, len(tracks))
	for i, t := range tracks {
		if t.live == nil {
			t.live = &liveDevice{shown: unsettled()}
		}
		var recent period
		for j := range liveParts {
			recent.extend(&t.live.parts[j])
		}
		recent.extend(&t.period)
		if t.quietEnded {
			t.quiet = 0 // a hang that is over is no news
		}
		cases[i] = newEvidence(t, &recent)
	}
	for i, diagnosis := range diagnose(cases) {
		if t := tracks[i]; t.vacated && t.rest >= judgeEvery.Seconds() {
			// What the last job did says nothing of the device now, or of the next job.
			idle := cases[i].idle(0)
			*t.live, t.period = liveDevice{shown: idle, next: idle, confirmed: now, since: now}, period{}
		} else {
			t.live.settle(diagnosis, now)
		}
	}
}

func (d *liveDevice) settle(latest Diagnosis, now time.Time) {
	if !alike(latest, d.next) {
		d.next, d.since = latest, now
	}
	settleTime := slowSettle
	if d.shown.Verdict == Unknown || d.shown.Verdict == Idle || latest.Verdict == Idle {
		settleTime = quickSettle
	}
	switch {
	case alike(latest, d.shown) || now.Sub(d.since) >= settleTime:
		d.shown, d.confirmed = latest, now
	case now.Sub(d.confirmed) < staleTime || d.confirmed.IsZero():
	case latest.Verdict == d.shown.Verdict: // only its findings come and go
		d.shown, d.confirmed = latest, now
	default:
		d.shown = unknown("its readings keep changing")
	}
}

func alike(a, b Diagnosis) bool {
	return a.Verdict == b.Verdict && slices.EqualFunc(a.Findings, b.Findings, func(x, y Finding) bool { return x.Kind == y.Kind })
}
