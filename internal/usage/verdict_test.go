package usage_test

import (
	"cmp"
	"flag"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

// TestMain fixes the seed. -rapid.seed=0 -rapid.checks=10000 explores further.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "300")
	m.Run()
}

func workers(active, busy int, cpu, blocked float64) func(*gpu) {
	return func(g *gpu) {
		g.rank = devices.Rank{ActiveWorkers: active, BusyWorkers: busy, Tree: devices.ProcessTree{CPUPercent: devices.Known(cpu), BlockedPercent: devices.Known(blocked)}}
	}
}

func reading(name string, value float64) func(*gpu) {
	return func(g *gpu) { g.extra = map[string]float64{name: value} }
}

func throttled(reason string) gpu { return healthy.with(func(g *gpu) { g.throttle = reason }) }

var (
	held    = gpu{load: 100, sm: 36, tensor: 18, dram: 12, watts: 47, cpu: 100} // a healthy rank that waits for a gappy one
	young   = func(g *gpu) { g.started = 3595e9 }
	farAway = func(g *gpu) { g.rank.CPUAffinity = "32-63" }
)

// examples gives the outcome with counters, and without them if that differs.
var examples = []struct {
	name            string
	seconds         float64
	scene           scene
	want, estimated string
}{
	{"healthy", 60, steady(healthy), "working", ""},
	{"healthy with its loaders flat out", 60, steady(healthy.with(workers(4, 4, 400, 0))), "working", ""},
	{"healthy at its power cap", 60, steady(throttled("power cap")), "working", ""},
	{"healthy on far CPUs", 60, steady(healthy.with(farAway)), "working", ""},
	{"healthy on half a link", 60, steady(healthy.with(reading("pcie_width", 8))), "working", ""},
	{"healthy between its start and its end", 300, during(90, 200, healthy, asleep), "working", ""},
	{"healthy with one checkpoint", 300, during(100, 130, asleep, healthy), "working", ""},
	{"healthy with much memory traffic", 60, steady(healthy.with(func(g *gpu) { g.dram = 55 })), "working", ""},
	{"middling power", 60, steady(healthy.with(func(g *gpu) { g.watts = 55 })), "working", "unknown"},
	{"asleep", 60, steady(asleep), "idle", ""},
	{"asleep on a Gen1 link", 60, steady(asleep.with(reading("pcie_generation", 1))), "idle", ""},
	{"asleep long after its work", 1200, during(0, 120, healthy, asleep), "idle", ""},
	{"young and asleep", 60, steady(asleep.with(young)), "idle", ""},
	{"young and importing", 60, steady(asleep.with(young).with(func(g *gpu) { g.cpu = 100 })), "unknown", ""},
	{"young and loading a model", 60, single(func(s float64) gpu { return gappy.with(young).with(func(g *gpu) { g.memory = s * 500 * mib }) }), "unknown", ""},
	{"lost", 60, steady(healthy.with(func(g *gpu) { g.health = devices.HealthLost })), "unknown", ""},

	{"gaps with no cause to see", 60, steady(gappy.with(workers(8, 1, 240, 10))), "starved", ""},
	{"long gaps", 400, alternating(80, healthy.with(func(g *gpu) { g.cpu = 20 }), asleep), "starved", ""},
	{"loaders flat out", 60, steady(gappy.with(workers(4, 4, 396, 0))), "starved+cpu", ""},
	{"loading in the main process", 60, steady(gappy.with(func(g *gpu) { g.cpu = 99 })), "starved+cpu", ""},
	{"at its quota", 60, steady(gappy.with(workers(8, 0, 175, 0)).with(func(g *gpu) { g.quota = 2 })), "starved+cpu", ""},
	{"loaders on a slow disk", 60, steady(gappy.with(workers(4, 0, 30, 320))), "starved+disk", ""},
	{"copies", 60, steady(gappy.with(reading("pcie_rx_bytes_per_second", 11e9))), "starved+transfer", ""},
	{"gaps on far CPUs", 60, steady(gappy.with(farAway)), "starved+far_cpus", ""},
	{"tiny kernels", 600, steady(tiny), "underfilled", ""},
	{"decoding", 60, steady(gpu{load: 98, sm: 75, tensor: 5, dram: 68, watts: 70}), "memory_bound", ""},
	{"single precision", 60, steady(healthy.with(func(g *gpu) { g.tensor = 0 })), "working+tensor_unused", "working"},
	{"double precision", 60, steady(healthy.with(reading("fp64_active_percent", 60)).with(func(g *gpu) { g.tensor = 0 })), "working", ""},
	{"hot", 600, during(0, 360, throttled("power cap, software thermal"), healthy), "working+throttled", ""},
	{"hot for a moment", 600, during(0, 30, throttled("hardware thermal"), healthy), "working", ""},
	{"Gen1 under load", 60, steady(healthy.with(reading("pcie_generation", 1))), "working+slow_link", ""},

	{"spinning for a minute", 60, steady(spinning), "underfilled", ""},
	{"hung after good work", 1200, during(0, 900, healthy, spinning), "stuck", ""},
	{"spinning, then good work", 1200, during(0, 200, spinning, healthy), "working", ""},
	{"one rank with gaps", 60, steady(job(held, held, gappy, held)...), "waiting waiting starved+straggler waiting", ""},
	{"one rank with more to do", 60, steady(job(held, healthy, held)...), "waiting working+straggler waiting", ""},
	{"one rank gone astray", 300, steady(job(spinning, asleep)...), "stuck idle+straggler", ""},
	{"the same in two jobs", 60, steady(spinning, asleep), "underfilled idle", ""},
	{"a job that trains and evaluates", 60, steady(job(healthy, healthy, healthy, gappy)...), "working working working starved", ""},
	{"two stages", 60, steady(job(tiny, tiny, healthy, healthy)...), "underfilled underfilled working working", ""},

	{"a leak", 600, growing(func(s float64) float64 { return s * 10 * mib }), "working+leak", ""},
	{"a leak in blocks", 1800, growing(func(s float64) float64 { return math.Floor(s/60) * 200 * mib }), "working+leak", ""},
	{"a leak that starts late", 3600, growing(func(s float64) float64 { return max(s-2000, 0) * 5 * mib }), "working+leak", ""},
	{"a leak on the host", 600, single(func(s float64) gpu {
		return healthy.with(func(g *gpu) { g.rank.Tree.MemoryBytes = devices.Known(uint64(gib + s*20*mib)) })
	}), "working+leak", ""},
	{"memory taken at once", 600, during(300, 600, healthy.with(func(g *gpu) { g.memory = 60 * gib }), healthy), "working", ""},
	{"memory that levels off", 600, growing(func(s float64) float64 { return min(s, 350) * 50 * mib }), "working", ""},
	{"memory that is given back", 600, growing(func(s float64) float64 { return math.Mod(s, 130) * 100 * mib }), "working", ""},
	{"a little growth", 600, growing(func(s float64) float64 { return s * mib / 2 }), "working", ""},
}

func TestVerdicts(t *testing.T) {
	for _, e := range examples {
		if got := outcome(e.scene.record(e.seconds, 2)); got != e.want {
			t.Errorf("%s: got %q, want %q", e.name, got, e.want)
		}
		if got, want := outcome(e.scene.record(e.seconds, 2, withoutCounters)), cmp.Or(e.estimated, e.want); got != want {
			t.Errorf("%s, without counters: got %q, want %q", e.name, got, want)
		}
	}
}

func TestEveryVerdictHasEvidenceAndEveryTroubleAStep(t *testing.T) {
	for _, e := range examples {
		for _, d := range windowOf(e.scene.record(e.seconds, 5)).Devices() {
			fine := len(d.Findings) == 0 && slices.Contains([]usage.Verdict{usage.Working, usage.Idle, usage.Unknown}, d.Verdict)
			all := d.Evidence
			for _, f := range d.Findings {
				all += f.Evidence
			}
			if d.Evidence == "" || !fine && d.Advice == "" || strings.Contains(all, "NaN") || strings.Contains(all, "%!") {
				t.Errorf("%s: %+v", e.name, d.Diagnosis)
			}
		}
	}
}

func TestTooLittleToTell(t *testing.T) {
	for name, snapshots := range map[string][]devices.Snapshot{
		"one snapshot": steady(healthy).record(0, 1),
		"two seconds":  steady(gappy).record(2, 0.1),
		"its start":    during(6, 10, healthy, asleep).record(10, 1),
		"its end":      during(0, 4, healthy, asleep).record(10, 1),
	} {
		if got := outcome(snapshots); got != "unknown" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestALeakSaysWhenTheMemoryIsFull(t *testing.T) {
	f := windowOf(growing(func(s float64) float64 { return s * 10 * mib }).record(1024, 1)).Devices()[0].Findings[0]
	if want := 60.0 * 1024 / 10; math.Abs(f.FullInSeconds-want) > want/100 || !strings.Contains(f.Evidence, "full in 1h42m") {
		t.Errorf("%+v", f)
	}
}

func TestALeakShowsUnderEachStepsOwnMemory(t *testing.T) {
	if got := outcome(growing(func(s float64) float64 { return s*10*mib + math.Mod(s, 7)*gib }).record(600, 1)); got != "working+leak" {
		t.Error(got)
	}
}

func TestADeviceThatAProcessOnlyHoldsIsNoStraggler(t *testing.T) {
	oneProcess := func(s *devices.Snapshot) { s.Jobs, s.Devices[2].Processes = nil, s.Devices[1].Processes }
	if got := outcome(steady(tiny, asleep).record(60, 2, oneProcess)); got != "underfilled idle" {
		t.Error(got)
	}
}

func TestAStragglersStepIsItsCause(t *testing.T) {
	d := windowOf(steady(job(held, gappy.with(workers(2, 2, 200, 0)))...).record(60, 2)).Devices()[1]
	if words(d.Diagnosis) != "starved+straggler+cpu" || !strings.Contains(d.Advice, "number of workers") {
		t.Errorf("%+v", d.Diagnosis)
	}
}

func TestAMIGInstanceIsJudgedByItsCounters(t *testing.T) {
	noLoad := eachDevice(func(d *devices.Sample) { d.UtilizationPercent = devices.Reading[float64]{} })
	if got := outcome(steady(healthy, asleep, tiny).record(10, 1, noLoad)); got != "working idle unknown" {
		t.Error(got)
	}
}

func TestTheOrderOfDevicesDoesNotMatter(t *testing.T) {
	kinds := rapid.SampledFrom([]gpu{healthy, asleep, gappy, tiny, spinning, held, held, held})
	rapid.Check(t, func(t *rapid.T) {
		gpus := rapid.SliceOfN(kinds, 2, 6).Draw(t, "gpus")
		positions := make([]int, len(gpus))
		for i := range gpus {
			gpus[i].launcher, positions[i] = rapid.IntRange(1, 2).Draw(t, "job"), i
		}
		want := strings.Fields(outcome(steady(gpus...).record(200, 20)))

		// They get other numbers, and each snapshot lists them in yet another order.
		var moved []gpu
		positions = rapid.Permutation(positions).Draw(t, "positions")
		for _, from := range positions {
			moved = append(moved, gpus[from])
		}
		shuffle := func(s *devices.Snapshot) { s.Devices = rapid.Permutation(s.Devices).Draw(t, "order") }
		for i, got := range strings.Fields(outcome(steady(moved...).record(200, 20, shuffle))) {
			if got != want[positions[i]] {
				t.Fatalf("device %d is %s, but %s as device %d", positions[i], want[positions[i]], got, i)
			}
		}
	})
}

func TestTheIntervalDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := rapid.SampledFrom(examples).Draw(t, "example")
		interval := e.seconds / rapid.Float64Range(60, 400).Draw(t, "snapshots")
		snapshots := e.scene.record(e.seconds, interval)
		// One stretch is three times as sparse, as when a viewer's focus changes.
		from := rapid.IntRange(1, len(snapshots)/2).Draw(t, "sparse from")
		for i := from; i < from+5 && 3*interval < 60; i++ {
			snapshots = slices.Delete(snapshots, i, i+2)
		}
		if got := outcome(snapshots); got != e.want {
			t.Fatalf("%s every %.2f s: got %q, want %q", e.name, interval, got, e.want)
		}
	})
}

var losses = map[string]func(*devices.Snapshot){
	"load":     eachDevice(func(d *devices.Sample) { d.UtilizationPercent = devices.Reading[float64]{} }),
	"power":    eachDevice(func(d *devices.Sample) { d.PowerWatts = devices.Reading[float64]{} }),
	"cap":      eachDevice(func(d *devices.Sample) { d.PowerLimitWatts = devices.Reading[float64]{} }),
	"labels":   eachDevice(func(d *devices.Sample) { d.Labels, d.Properties, d.CPUAffinity = nil, nil, "" }),
	"memory":   eachDevice(func(d *devices.Sample) { d.MemoryUsedBytes = devices.Reading[uint64]{} }),
	"counters": withoutCounters,
	"sm":       without("sm_active_percent"),
	"tensor":   without("tensor_active_percent"),
	"dram":     without("dram_active_percent"),
	"activity": without("memory_activity_percent"),
	"link":     without("pcie_generation"),
	"trees":    func(s *devices.Snapshot) { s.Jobs = nil },
	"cpu": func(s *devices.Snapshot) {
		s.Devices[0] = devices.Status{Sample: devices.Sample{Info: devices.Info{ID: "cpu"}}}
	},
}

// Whatever is lost, and for however long, a device keeps its verdict or becomes unknown, and gains
// no finding. Or it falls back to a verdict that was true before too, and says less.
func TestAMissingReadingNeverMakesAVerdict(t *testing.T) {
	saysLess := map[usage.Verdict][]usage.Verdict{
		usage.Stuck: {usage.Waiting}, usage.Waiting: {usage.Underfilled}, usage.MemoryBound: {usage.Working},
	}
	names := slices.Sorted(maps.Keys(losses))
	rapid.Check(t, func(t *rapid.T) {
		e := rapid.SampledFrom(examples).Draw(t, "example")
		lost := rapid.SliceOfN(rapid.SampledFrom(names), 1, 5).Draw(t, "lost")
		snapshots := e.scene.record(e.seconds, e.seconds/60)
		whole := windowOf(snapshots).Devices()
		every := rapid.IntRange(1, 3).Draw(t, "in one snapshot of")
		for i := 0; i < len(snapshots); i += every {
			for _, name := range lost {
				losses[name](&snapshots[i])
			}
		}
		for i, d := range windowOf(snapshots).Devices() {
			was := whole[i]
			lessSaid := slices.Contains(saysLess[was.Verdict], d.Verdict)
			gained := slices.ContainsFunc(d.Findings, func(f usage.Finding) bool { return !strings.Contains(words(was.Diagnosis), "+"+string(f.Kind)) })
			if gained || d.Verdict != was.Verdict && d.Verdict != usage.Unknown && !lessSaid {
				t.Fatalf("%s without %v: %s became %s (%s)", e.name, lost, words(was.Diagnosis), words(d.Diagnosis), d.Evidence)
			}
		}
	})
}
