package demo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/usage"
)

func TestContract(t *testing.T) { backendtest.Contract(t, Backend) }

func TestReadingsMoveAndStayPossible(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	b := backend{now: func() time.Time { return now }}
	infos := backendtest.Probe(t, b)
	loads := map[float64]bool{}
	for range 125 { // a little over leakPeriod
		now = now.Add(4870 * time.Millisecond)
		for _, info := range infos {
			s := backendtest.Sample(t, b, info)
			loads[s.UtilizationPercent.Or(0)] = true
			if s.PowerWatts.Or(0) > limitWatts || s.MemoryFreeBytes.Or(0) > totalBytes {
				t.Fatalf("at %v: %+v", now, s)
			}
		}
	}
	if len(loads) < 50 {
		t.Errorf("only %d different loads", len(loads))
	}
}

func TestItIsMarkedAndNamesNoRealProcess(t *testing.T) {
	dir := t.TempDir()
	system := devices.Open(devices.WithBackend("demo", Backend()), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer system.Close()
	snapshot, err := system.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var free []string
	for _, d := range snapshot.Devices[1:] {
		if d.Free {
			free = append(free, d.ID)
		}
		const highestPID = 1 << 22
		signallable := slices.ContainsFunc(d.Processes, func(p devices.Process) bool { return p.PID <= highestPID || p.Birth != 0 })
		if !strings.HasPrefix(d.Name, "SIMULATED") || signallable {
			t.Errorf("%+v could pass for real", d)
		}
	}
	if want := []string{"cuda:1", "cuda:2", "cuda:3", "cuda:6"}; !slices.Equal(free, want) {
		t.Errorf("free: %v, want %v", free, want)
	}
}

func TestItShowsLocksAQueueAndEveryKindOfTroubleAtOnce(t *testing.T) {
	dir, now := t.TempDir(), time.Now().Truncate(leakPeriod).Add(-6*time.Minute)
	system := devices.Open(devices.WithBackend("demo", backend{now: func() time.Time { return now }}), devices.Simulated(), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer system.Close()
	snapshot, err := system.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	snapshot.Time = now
	var live usage.Live
	for past := range Before(snapshot, time.Second) {
		live.Add(&past)
	}
	var got []string
	for _, d := range snapshot.Devices[1:] {
		diagnosis := live.Of(d.Key)
		line := fmt.Sprint(d.State, " ", d.Waiting, " ", diagnosis.Verdict)
		for _, f := range diagnosis.Findings {
			line += " " + string(f.Kind)
		}
		got = append(got, line)
	}
	const free = "free 0 idle"
	want := []string{"locked 0 working leak", free, free, free, "locked 1 waiting", "locked 1 starved straggler cpu", free, "locked 1 idle"}
	if !slices.Equal(got, want) || snapshot.Devices[8].Mismatch != devices.MismatchIdle {
		t.Errorf("got %q, want %q; cuda:7 has the mismatch %q", got, want, snapshot.Devices[8].Mismatch)
	}
}
