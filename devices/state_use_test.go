package devices_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
)

func TestWhatCountsAsFree(t *testing.T) {
	t.Parallel()
	const mib, nobody = 1 << 20, 1<<22 + 1
	type sample = devices.Sample
	running := func(bytes uint64, load float64, graphics bool) func(*sample) {
		return func(s *sample) {
			s.MemoryUsedBytes, s.UtilizationPercent = devices.Known(bytes), devices.Known(load)
			s.Processes = []devices.Process{{PID: nobody, Graphics: graphics, MemoryBytes: devices.Known(bytes), UtilizationPercent: devices.Known(load)}}
		}
	}
	and := func(first, second func(*sample)) func(*sample) { return func(s *sample) { first(s); second(s) } }
	mixed := func(s *sample) { s.Processes[0].Mixed = true }
	mpsServer := func(s *sample) {
		s.Processes[0].Command = devices.Known("/usr/bin/nvidia-cuda-mps-server -force-tegra")
	}
	exclusive := labelled(naming.ComputeMode, naming.ComputeExclusiveProcess)
	foreign := func(s *sample) { s.ForeignMemory, s.MemoryUsedBytes = true, devices.Known[uint64](3*gib) }
	unread := func(s *sample) { *s = sample{Info: s.Info} }
	for name, c := range map[string]struct {
		edit func(*sample)
		want devices.State
	}{
		"idle":                   {func(*sample) {}, devices.StateFree},
		"small idle process":     {running(642*mib, 0, false), devices.StateFree},
		"small working process":  {running(300*mib, 3, false), devices.StateInUse},
		"idle process at 1 GiB":  {running(gib, 0, false), devices.StateInUse},
		"busy desktop":           {running(3*gib, 40, true), devices.StateFree},
		"memory held by nobody":  {func(s *sample) { s.MemoryUsedBytes = devices.Known[uint64](32 * gib) }, devices.StateInUse},
		"load after a job ended": {func(s *sample) { s.UtilizationPercent = devices.Known(80.0) }, devices.StateFree},
		"a browser at 1%":        {and(running(300*mib, 1, false), mixed), devices.StateFree},
		"a renderer at 10%":      {and(running(300*mib, 10, false), mixed), devices.StateInUse},
		"a renderer at 1 GiB":    {and(running(gib, 0, false), mixed), devices.StateInUse},
		"idle, but exclusive":    {and(running(27*mib, 0, false), exclusive), devices.StateInUse},
		"an idle MPS server":     {and(and(running(27*mib, 0, false), exclusive), mpsServer), devices.StateFree},
		"a working MPS server":   {and(running(27*mib, 50, false), mpsServer), devices.StateInUse},
		"Windows' memory":        {foreign, devices.StateFree},
		"load under Windows":     {and(foreign, func(s *sample) { s.UtilizationPercent = devices.Known(80.0) }), devices.StateInUse},
		"a job under Windows":    {and(foreign, func(s *sample) { s.Processes = []devices.Process{{PID: nobody}} }), devices.StateInUse},
		"unknown load":           {func(s *sample) { s.UtilizationPercent = devices.Reading[float64]{} }, devices.StateUnknown},
		"unknown memory":         {func(s *sample) { s.MemoryUsedBytes = devices.Reading[uint64]{} }, devices.StateUnknown},
		"nothing readable":       {unread, devices.StateUnknown},
		"never has readings":     {func(s *sample) { unread(s); s.NoLoadReading, s.NoMemoryReading = true, true }, devices.StateFree},
		"the host's memory":      {func(s *sample) { s.SharedMemory, s.MemoryUsedBytes = true, devices.Known[uint64](9*gib) }, devices.StateFree},
		"asleep":                 {func(s *sample) { unread(s); s.Health = devices.HealthAsleep }, devices.StateFree},
		"degraded":               {func(s *sample) { s.Health = devices.HealthDegraded }, devices.StateUnwell},
		"lost":                   {func(s *sample) { s.Health = devices.HealthLost }, devices.StateUnwell},
		"prohibited":             {func(s *sample) { s.Labels = map[string]string{"compute_mode": "prohibited"} }, devices.StateUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, gpus(1).change(0, c.edit))
			d := h.status("0")
			equal(t, d.State, c.want)
			equal(t, d.Free, c.want == devices.StateFree)
			equal(t, d.Reason == "", d.Free)
			equal(t, errorOf(h.open().Choose(t.Context(), devices.Request{})) == nil, d.Free)
		})
	}
}

func TestTheInUseThresholdCanBeRaised(t *testing.T) {
	t.Parallel()
	f := gpus(1).change(0, func(s *devices.Sample) { s.MemoryUsedBytes = devices.Known[uint64](2 * gib) })
	dir := t.TempDir()
	s := devices.Open(devices.WithBackend("fake", f), devices.WithInUseThreshold(3*gib), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer s.Close()
	equal(t, ok(s.Find(t.Context(), "0"))[0].Free, true)
}

func TestMismatchesBetweenLocksAndUse(t *testing.T) { synctest.Test(t, testMismatches) }

func testMismatches(t *testing.T) {
	by := func(p devices.Process) func(*devices.Sample) {
		return func(s *devices.Sample) { busy(s); s.Processes = []devices.Process{p} }
	}
	f := gpus(4).change(1, busy).change(2, by(devices.Process{PID: 1, User: devices.Known("userb")})).change(3, by(devices.Process{PID: os.Getpid()}))
	s := newHost(t, f).open()
	ok(s.Acquire(t.Context(), devices.Request{Devices: []string{"0,2,3"}, Lease: time.Hour}))
	equal(t, ok(s.Look(t.Context(), devices.View{})).Devices[1].Mismatch, "") // its job may still be starting
	time.Sleep(time.Minute)
	first := ok(s.Look(t.Context(), devices.View{})).Devices[1:]
	for i, want := range []devices.Mismatch{devices.MismatchIdle, devices.MismatchUnlocked, devices.MismatchIntruder, ""} {
		equal(t, first[i].Mismatch, want)
	}
	equal(t, first[2].Intruders[0], "userb")
	equal(t, first[0].IdleSince.IsZero(), false)
	equal(t, ok(s.Look(t.Context(), devices.View{})).Devices[1].IdleSince, first[0].IdleSince)
	f.change(0, busy)
	time.Sleep(time.Second)
	equal(t, ok(s.Look(t.Context(), devices.View{})).Devices[1].IdleSince.IsZero(), true)
}
