package usage_test

import (
	"encoding/json"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

func windowOf(snapshots []devices.Snapshot) *usage.Window {
	var w usage.Window
	for i := range snapshots {
		w.Add(&snapshots[i])
	}
	return &w
}

func TestTheFiguresOfAWindow(t *testing.T) {
	peak := healthy.with(func(g *gpu) { g.memory = 5 * gib })
	s := windowOf(during(0, 75, peak, asleep).record(100, 5)).Summary()
	want := usage.Summary{
		Diagnosis: s.Diagnosis, CoveredSeconds: 100, BusySeconds: 75, MeanUtilizationPercent: devices.Known(75.0),
		MeanTrueLoadPercent: devices.Known(67.5), PeakMemoryBytes: devices.Known[uint64](15 * gib), EnergyJoules: devices.Known(75*97 + 25*17.0),
	}
	if !reflect.DeepEqual(s, want) {
		t.Errorf("got  %+v\nwant %+v", s, want)
	}
}

func TestNothingSeenIsUnknownAndNotZero(t *testing.T) {
	out, err := json.Marshal(new(usage.Window).Summary("cuda:0"))
	for _, want := range []string{`"verdict":"unknown"`, `"findings":[]`, `"mean_utilization_percent":null`, `"peak_memory_bytes":null`, `"energy_joules":null`} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("no %s in %s (%v)", want, out, err)
		}
	}
}

func TestEnergyComesFromTheCounterAcrossAReset(t *testing.T) {
	counted := single(func(s float64) gpu { return healthy.with(reading("energy_joules", 90*math.Mod(s, 60))) })
	if got := windowOf(counted.record(100, 10)).Summary().EnergyJoules; got != devices.Known(90*90+97*10.0) {
		t.Error(got)
	}
}

func TestAnOutageIsNotCounted(t *testing.T) {
	snapshots := steady(healthy).record(20, 1)
	for i := 10; i < len(snapshots); i++ {
		snapshots[i].Time = snapshots[i].Time.Add(8 * time.Hour)
	}
	if s := windowOf(snapshots).Summary(); s.CoveredSeconds != 20 || s.EnergyJoules != devices.Known(20*97.0) {
		t.Errorf("%+v", s)
	}
}

func TestARecordingWithLongIntervalsIsCounted(t *testing.T) {
	if s := windowOf(steady(healthy).record(3600, 300)).Summary(); s.CoveredSeconds < 3300 || s.Verdict != usage.Working {
		t.Errorf("%+v", s)
	}
}

func TestSeveralDevicesSpeakWithTheGravest(t *testing.T) {
	w := windowOf(steady(healthy, gappy.with(workers(2, 2, 200, 0)), asleep).record(10, 1))
	s := w.Summary("GPU-0", "cuda:1")
	if words(s.Diagnosis) != "starved+cpu" || s.Findings[0].Device != "cuda:1" || s.CoveredSeconds != 20 || s.MeanUtilizationPercent != devices.Known(67.5) {
		t.Errorf("%+v", s)
	}
}

func TestAJobOnASharedDeviceCountsItsOwnMemory(t *testing.T) {
	w := usage.Window{Owns: func(p devices.Process) bool { return p.PID == 9 }}
	for _, s := range growing(func(s float64) float64 { return s * 100 * mib }).record(100, 1) {
		s.Devices[1].Processes = append(s.Devices[1].Processes, devices.Process{PID: 9, MemoryBytes: devices.Known[uint64](gib)})
		w.Add(&s)
	}
	if s := w.Summary(); s.PeakMemoryBytes != devices.Known[uint64](gib) || len(s.Findings) > 0 {
		t.Errorf("%+v", s)
	}
}

func TestOnlyAJobsMemoryIsCalledHeld(t *testing.T) {
	const forgotten = "if its job is finished or forgotten, end it to free the memory"
	desktop := []devices.Process{{PID: 9, Graphics: true, MemoryBytes: devices.Known[uint64](200 * mib)}}
	for name, c := range map[string]struct {
		change func(*devices.Sample)
		advice string
	}{
		"a process that is hidden":                    {func(d *devices.Sample) { d.Processes = nil }, forgotten},
		"the same beside a desktop":                   {func(d *devices.Sample) { d.Processes = desktop }, forgotten},
		"a GH200's page cache, or Windows under WSL2": {func(d *devices.Sample) { d.Processes, d.ForeignMemory = nil, true }, ""},
	} {
		s := windowOf(steady(asleep).record(60, 1, eachDevice(c.change))).Summary()
		if s.Verdict != usage.Idle || s.Advice != c.advice || strings.Contains(s.Evidence, "holds") != (c.advice != "") {
			t.Errorf("%s: %+v", name, s.Diagnosis)
		}
	}
}

func TestAWeekTakesNoMoreMemoryThanAnHour(t *testing.T) {
	var w usage.Window
	var live usage.Live
	s := steady(healthy).at(0)
	heapAfter := func(d time.Duration) int64 {
		for end := s.Time.Add(d); s.Time.Before(end); s.Time = s.Time.Add(time.Minute) {
			w.Add(&s)
			live.Add(&s)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	hour := heapAfter(time.Hour)
	if grown := heapAfter(7*24*time.Hour) - hour; grown > 64<<10 || w.Summary().Verdict != usage.Working || live.Of("GPU-0").Verdict != usage.Working {
		t.Errorf("grew by %d bytes; %+v", grown, w.Summary())
	}
}

// changes returns each diagnosis that a screen shows, in turn.
func changes(snapshots []devices.Snapshot) string {
	var live usage.Live
	var shown []string
	for i := range snapshots {
		live.Add(&snapshots[i])
		shown = append(shown, words(live.Of("GPU-0")))
	}
	return strings.Join(slices.Compact(shown), " ")
}

func TestALiveVerdictSettlesBeforeItChanges(t *testing.T) {
	wavering := single(func(s float64) gpu { // its mean crosses the limit again and again
		return gappy.with(func(g *gpu) { g.load, g.sm = 75+24*math.Sin(s), 50 })
	})
	thenDrawing := func(s *devices.Snapshot) { s.Devices[1].Processes[0].Graphics = s.Time.Sub(epoch) > time.Minute }
	for name, c := range map[string]struct {
		snapshots []devices.Snapshot
		want      string
	}{
		"a pause":       {during(60, 66, asleep, healthy).record(150, 1), "unknown working"},
		"a new phase":   {during(60, 200, gappy, healthy).record(300, 1), "unknown working starved working"},
		"an end":        {during(0, 60, healthy, asleep).record(150, 1), "unknown working idle"},
		"a hang":        {during(60, 400, spinning, healthy).record(500, 1), "unknown working underfilled stuck working"},
		"a desktop":     {during(0, 60, healthy, gappy).record(200, 1, thenDrawing), "unknown working idle"},
		"a leak":        {growing(func(s float64) float64 { return s * 10 * mib }).record(600, 1), "unknown working working+leak"},
		"slow scrapes":  {steady(healthy).record(1200, 120), "unknown working"},
		"a replay seek": {append(steady(healthy).record(60, 1), steady(gappy).record(60, 1)...), "unknown working unknown starved"},
	} {
		if got := changes(c.snapshots); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	if got := changes(wavering.record(300, 1)); len(strings.Fields(got)) > 3 {
		t.Errorf("wavering: %s", got)
	}
}

func TestIdleTimeIsCountedFromTheLastWork(t *testing.T) {
	shown := func(snapshots []devices.Snapshot) string {
		var live usage.Live
		for i := range snapshots {
			live.Add(&snapshots[i])
		}
		return words(live.Of("GPU-0")) + ": " + live.Of("GPU-0").Evidence
	}
	keeperSaw := func(s *devices.Snapshot) { s.Devices[1].IdleSince = epoch.Add(-14 * time.Minute) }
	jobEnds := func(s *devices.Snapshot) {
		if d := &s.Devices[1]; s.Time.Sub(epoch) > time.Minute {
			d.Processes, d.MemoryUsedBytes = []devices.Process{}, devices.Known[uint64](0)
		}
	}
	for want, got := range map[string]string{
		"idle: no work for 14m, while it holds 10.0G": shown(during(0, 60, healthy, asleep).record(60+14*60, 1)),
		"idle: no work for 15m, while it holds 10.0G": shown(steady(asleep).record(60, 1, keeperSaw)),
		"no work for 14m, while it holds 10.0G":       windowOf(steady(asleep).record(10, 1, keeperSaw)).Devices()[0].Evidence,
		"idle: no work for 4s":                        shown(during(0, 60, healthy, asleep).record(64, 1, jobEnds)),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
