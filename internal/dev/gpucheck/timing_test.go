package gpucheck

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	_ "github.com/devtop/devtop/devices/nvidia"
)

var repeats = flag.Int("repeats", 10, "how many `times` each command and refresh is timed")

// timings is the durations of one thing.
type timings []time.Duration

func (all timings) String() string {
	sorted := slices.Sorted(slices.Values(all))
	ms := func(i int) float64 { return float64(sorted[i]) / float64(time.Millisecond) }
	return fmt.Sprintf("median %.3f ms (%.3f to %.3f), %d times", ms(len(sorted)/2), ms(0), ms(len(sorted)-1), len(sorted))
}

// reportTimings sets no limit: it gives the figures that the stand-in cannot.
func reportTimings(t *testing.T) {
	if *repeats < 1 {
		t.Fatal("-repeats must be 1 or more")
	}
	commands := []struct {
		name string
		run  func() error
		took timings
	}{
		{name: "devtop list --json", run: func() error { _, err := output(runner.devtop, "list", "--json"); return err }},
		{name: "nvidia-smi", run: func() error { _, err := output("nvidia-smi"); return err }},
		{name: "nvidia-smi, two queries for the main readings and the processes", run: func() error { _, err := readSMI(); return err }},
	}
	for range *repeats { // in turns, and before this process keeps the driver open for them
		for i := range commands {
			began := time.Now()
			if err := commands[i].run(); err != nil {
				t.Fatal(err)
			}
			commands[i].took = append(commands[i].took, time.Since(began))
		}
	}
	for _, c := range commands {
		t.Logf("%s: %v", c.name, c.took)
	}

	calls := &callTimes{byName: map[string]timings{}}
	system := devices.Open(devices.WithLogger(slog.New(calls)))
	defer system.Close()
	timeRefreshes(t, system)
	if _, err := system.Look(t.Context(), devices.View{Detail: devices.Slow}); err != nil { // for the remaining calls
		t.Fatal(err)
	}
	calls.report(t)
}

// timeRefreshes looks as the monitor's overview does. Fresh would ask all GPUs at once, so a GPU
// that took longer than the monitor waits is counted instead.
func timeRefreshes(t *testing.T, system *devices.System) {
	if _, err := system.Snapshot(t.Context()); err != nil { // starts the driver
		t.Fatal(err)
	}
	var took timings
	late, cpuBefore := 0, cpuTime(t)
	for range *repeats {
		time.Sleep(time.Second)
		began := time.Now()
		snapshot, err := system.Look(t.Context(), devices.View{Live: true, Jobs: true, HostLoad: true})
		if err != nil {
			t.Fatal(err)
		}
		took = append(took, time.Since(began))
		if slices.ContainsFunc(snapshot.Devices, func(d devices.Status) bool { return d.ReadAt.Before(began) }) {
			late++
		}
	}
	each := (cpuTime(t) - cpuBefore) / time.Duration(*repeats)
	t.Logf("a refresh, without drawing: %v; %v of CPU time each, with the timing of calls; %d went on without a slow device", took, each.Round(time.Microsecond), late)
}

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// callTimes is a log handler that keeps the time of each NVML call.
type callTimes struct {
	mu     sync.Mutex
	byName map[string]timings
}

func (*callTimes) Enabled(context.Context, slog.Level) bool { return true }
func (c *callTimes) WithAttrs([]slog.Attr) slog.Handler     { return c }
func (c *callTimes) WithGroup(string) slog.Handler          { return c }

func (c *callTimes) Handle(_ context.Context, record slog.Record) error {
	if record.Message != "NVML call" {
		return nil
	}
	values := map[string]slog.Value{}
	record.Attrs(func(a slog.Attr) bool { values[a.Key] = a.Value; return true })
	c.mu.Lock()
	defer c.mu.Unlock()
	name := values["function"].String()
	c.byName[name] = append(c.byName[name], values["took"].Duration())
	return nil
}

func (c *callTimes) report(t *testing.T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName["nvmlDeviceGetUUID"] == nil {
		t.Error("devtop read no GPU")
	}
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		t.Logf("%s: %v", name, c.byName[name])
	}
}
