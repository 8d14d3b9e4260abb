package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func shortTrial(t *testing.T, grants int) *trial {
	t.Helper()
	if testing.Short() {
		t.Skip("a trial races real processes for many seconds")
	}
	t.Parallel()
	return &trial{driver: testrig.NVML(t), dir: testrig.NewMachine(t).Getenv("TMPDIR"),
		processes: 16, gpus: 8, grants: grants, seed: 1, progress: t.Output()}
}

func carryOut(t *testing.T, short *trial) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	if err := short.run(ctx); err != nil {
		t.Fatal(err)
	}
	t.Log(short)
}

func TestRacingProcessesNeverShareALock(t *testing.T) {
	short := shortTrial(t, 120)
	short.binary, short.longestFault = testrig.Binary(t), 300*time.Millisecond
	carryOut(t, short)
	if err := short.verdict(); err != nil {
		t.Error(err)
	}
	if short.faults < len(faults) || short.leftovers.count == 0 || short.waitersServed.Load() == 0 {
		t.Error("the trial left out a fault, lingering memory or the queue")
	}
}

func TestADeletionExcusesOnlyLeases(t *testing.T) {
	for first, want := range map[*use]int{{uid: 1, lease: true}: 0, {}: 1} {
		for ago, want := range map[time.Duration]int{0: want, time.Hour: 1} {
			w := witness{memory: map[string]uint64{"a": 80}, deleted: time.Now().Add(-ago)}
			first.devices = []string{"a"}
			w.begin(first)
			w.begin(&use{devices: first.devices})
			if w.doubleGrants != want {
				t.Errorf("%+v, %v after a deletion: %d double grants", first, ago, w.doubleGrants)
			}
		}
	}
}

func TestWitnessFailsWithoutTheSecondScan(t *testing.T) {
	short := shortTrial(t, 1_000_000)
	short.binary, short.stopAtViolation = filepath.Join(short.dir, "devtop"), true
	if err := errors.Join(build(short.binary, true), os.Chmod(short.binary, 0o755)); err != nil {
		t.Fatal(err)
	}
	carryOut(t, short)
	if _, violations := short.witness.counts(); violations == 0 {
		t.Error("the witness saw nothing wrong")
	}
}

func TestWitnessRules(t *testing.T) {
	for name, c := range map[string]struct {
		first, second          use
		double, oversubscribed int
	}{
		"two jobs":            {use{uid: 1}, use{uid: 1}, 1, 0},
		"another's lease":     {use{uid: 1, lease: true}, use{uid: 2, share: 10}, 1, 0},
		"own lease":           {use{uid: 1, lease: true, share: 60}, use{uid: 1, share: 60}, 0, 0},
		"shares that fit":     {use{uid: 1, share: 40}, use{uid: 2, share: 40}, 0, 0},
		"shares that exceed":  {use{uid: 1, share: 41}, use{uid: 1, share: 40}, 0, 1},
		"a lease and a share": {use{uid: 1, lease: true, share: 41}, use{uid: 2, share: 40}, 0, 1},
	} {
		w := witness{memory: map[string]uint64{"a": 80, "b": 80}}
		c.first.devices, c.second.devices = []string{"a", "b"}, []string{"b"}
		w.begin(&c.first)
		w.end(&c.first)
		w.begin(&c.second) // one after the other is always lawful
		w.begin(&c.first)
		if w.doubleGrants != c.double || w.oversubscribed != c.oversubscribed {
			t.Errorf("%s: %d double grants, %d oversubscribed", name, w.doubleGrants, w.oversubscribed)
		}
	}
}
