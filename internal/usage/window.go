package usage

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
)

// Window sums up the snapshots of one host, given in the order they were taken. It needs a few
// kilobytes for each device, however many there are. The zero value is ready.
// It is not safe for concurrent use.
type Window struct {
	// Owns, if set, picks the processes whose memory and trees count, for a job that shares a
	// device. Load and energy are always the whole device's.
	Owns func(devices.Process) bool

	tracks   map[string]*track // by key
	last     time.Time
	interval float64 // seconds between the last two snapshots
}

// Add takes in a snapshot, which stands for the time since the one before.
func (w *Window) Add(snapshot *devices.Snapshot) {
	s := scene{time: snapshot.Time, jobs: snapshot.AllJobs(), owns: w.Owns}
	var outage bool
	s.seconds, outage = w.advance(snapshot.Time)
	if w.tracks == nil {
		w.tracks = map[string]*track{}
	}
	if i := slices.IndexFunc(snapshot.Devices, func(d devices.Status) bool { return d.ID == cpuID }); i >= 0 {
		s.cpu = &snapshot.Devices[i].Sample
	}
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		if d.ID == cpuID {
			continue
		}
		key := cmp.Or(d.Key, d.ID)
		if w.tracks[key] == nil {
			w.tracks[key] = newTrack()
		}
		if outage {
			w.tracks[key].energy.count = devices.Reading[float64]{}
		}
		w.tracks[key].add(&d.Sample, &s)
		w.tracks[key].recall(d.IdleSince, &s)
	}
}

const cpuID = "cpu"

// advance returns the seconds that a snapshot stands for. After an outage, such as a suspended
// laptop, that is one usual interval: nobody saw the rest.
func (w *Window) advance(now time.Time) (seconds float64, outage bool) {
	const shortestOutage = 65 // seconds
	last, usual := w.last, w.interval
	w.last = now
	if last.IsZero() || !now.After(last) {
		return 0, false
	}
	if w.interval = now.Sub(last).Seconds(); w.interval > max(shortestOutage, 5*usual) {
		return min(usual, shortestOutage), true
	}
	return w.interval, false
}

// Devices returns the summaries of the devices with these keys or IDs, or of all accelerators, in
// the order of their IDs.
func (w *Window) Devices(names ...string) []DeviceSummary {
	tracks := w.sorted()
	cases := make([]evidence, len(tracks))
	for i, t := range tracks {
		cases[i] = newEvidence(t, &t.period)
	}
	summaries := []DeviceSummary{}
	for i, diagnosis := range diagnose(cases) {
		if t := tracks[i]; len(names) == 0 || slices.Contains(names, t.key) || slices.Contains(names, t.id) {
			summaries = append(summaries, t.summary(diagnosis))
		}
	}
	return summaries
}

// Summary combines the devices with these keys or IDs, or all accelerators.
func (w *Window) Summary(names ...string) Summary { return Combine(w.Devices(names...)) }

// Job returns the job that held the most memory on the device with that key in the last snapshot, or nil.
func (w *Window) Job(key string) *devices.Job {
	if t := w.tracks[key]; t != nil {
		return t.latestJob
	}
	return nil
}

// sorted returns the tracks in the order of their devices.
func (w *Window) sorted() []*track {
	return slices.SortedFunc(maps.Values(w.tracks), func(a, b *track) int { return cmp.Or(CompareIDs(a.id, b.id), cmp.Compare(a.key, b.key)) })
}

// CompareIDs orders devices as a snapshot does, with cuda:2 before cuda:10.
func CompareIDs(a, b string) int {
	x, y := devices.Info{ID: a}.Device(), devices.Info{ID: b}.Device()
	return cmp.Or(cmp.Compare(x.Type(), y.Type()), cmp.Compare(x.Index(), y.Index()), cmp.Compare(a, b))
}

func (t *track) summary(diagnosis Diagnosis) DeviceSummary {
	all := t.period.whole()
	trueLoad := all.means[trueLoad]
	return DeviceSummary{ID: t.id, Key: t.key, Name: t.name, Summary: Summary{
		Diagnosis: diagnosis, CoveredSeconds: tenths(all.means[busy].seconds), BusySeconds: tenths(all.means[busy].sum / 100),
		MeanUtilizationPercent: all.means[load].rounded(), MeanTrueLoadPercent: trueLoad.rounded(),
		TrueLoadEstimated: all.means[smActive].seconds < trueLoad.seconds/2,
		PeakMemoryBytes:   t.peak, EnergyJoules: t.energy.joules(all.seconds),
	}}
}
