package usage

import (
	"cmp"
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
	devices   map[string]*liveDevice // by key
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
	if _, outage := trial.advance(now); l.devices == nil || outage || now.Before(l.window.last) {
		*l = Live{devices: map[string]*liveDevice{}, partBegan: now, window: Window{interval: trial.interval}}
	}
	l.window.Add(snapshot)
	if now.Sub(l.judged) >= judgeEvery {
		l.judged = now
		l.forgetMissing(snapshot)
		l.judge(now)
	}
	if l.partCount++; l.partCount >= 2 && now.Sub(l.partBegan) >= partLength {
		l.partBegan, l.partCount = now, 0
		for key, d := range l.devices {
			t := l.window.tracks[key]
			copy(d.parts[:], d.parts[1:])
			d.parts[liveParts-1], t.period = t.period, period{}
		}
	}
}

// Of returns the settled diagnosis of the device with that key. Until there is one, it is Unknown.
func (l *Live) Of(key string) Diagnosis {
	if d := l.devices[key]; d != nil {
		return d.shown
	}
	return unsettled()
}

func unsettled() Diagnosis { return unknown("not watched for long enough") }

func (l *Live) forgetMissing(snapshot *devices.Snapshot) {
	for key := range l.window.tracks {
		if !slices.ContainsFunc(snapshot.Devices, func(d devices.Status) bool { return cmp.Or(d.Key, d.ID) == key }) {
			delete(l.window.tracks, key)
			delete(l.devices, key)
		}
	}
}

func (l *Live) judge(now time.Time) {
	tracks := l.window.sorted()
	cases := make([]evidence, len(tracks))
	for i, t := range tracks {
		key := cmp.Or(t.key, t.id)
		if l.devices[key] == nil {
			l.devices[key] = &liveDevice{shown: unsettled()}
		}
		var recent period
		for j := range liveParts {
			recent.extend(&l.devices[key].parts[j])
		}
		recent.extend(&t.period)
		if t.quietEnded {
			t.quiet = 0 // a hang that is over is no news
		}
		cases[i] = newEvidence(t, &recent)
	}
	for i, diagnosis := range diagnose(cases) {
		t := tracks[i]
		if d := l.devices[cmp.Or(t.key, t.id)]; t.vacated && t.rest >= judgeEvery.Seconds() {
			// What the last job did says nothing of the device now, or of the next job.
			idle := cases[i].idle(0)
			*d, t.period = liveDevice{shown: idle, next: idle, confirmed: now, since: now}, period{}
		} else {
			d.settle(diagnosis, now)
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
