package devices_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestAHungOrPanickingDeviceHarmsOnlyItsOwnRow(t *testing.T) {
	f, wake := gpus(3), make(chan struct{})
	var hungCalls atomic.Int32
	f.onSample = func(id string) {
		switch id {
		case "cuda:0":
			hungCalls.Add(1)
			<-wake
		case "cuda:1":
			panic("driver bug")
		}
	}
	s := newHost(t, f).open()
	healths := func(view devices.View) string {
		d := ok(s.Look(t.Context(), view)).Devices
		return fmt.Sprintf("%v %v %v", d[1].Health, d[2].Health, d[3].Health)
	}
	for _, live := range []bool{false, true, false} {
		equal(t, healths(devices.View{Live: live}), "stale stale ok")
	}
	equal(t, ids(ok(s.Acquire(t.Context(), devices.Request{})).Choice), "cuda:2")
	fails(t, errorOf(s.Acquire(t.Context(), devices.Request{})), devices.ErrBusy, "not answering", "driver bug")
	equal(t, hungCalls.Load(), 1)
	close(wake)
	testrig.Eventually(t, "it to recover", func() bool { return healths(devices.View{}) == "ok stale ok" })
}

func TestALookEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	f := gpus(1)
	f.onSample = func(string) { cancel(); <-t.Context().Done() }
	fails(t, errorOf(newHost(t, f).open().Snapshot(ctx)), context.Canceled)
}

func TestARegisteredBackendAppearsInSnapshots(t *testing.T) {
	devices.Register("outside", func() devices.Backend { return cards("privateuseone:0") })
	dir := t.TempDir()
	s := devices.Open(devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer s.Close()
	found := ok(s.Snapshot(t.Context())).Devices
	equal(t, slices.ContainsFunc(found, func(d devices.Status) bool { return d.Backend == "outside" && d.Free }), true)
}

func TestFindTakesEveryKindOfName(t *testing.T) {
	f := gpus(3)
	for i, key := range []string{"GPU-aaaa0000", "GPU-aaaa1111", "GPU-bbbb2222"} {
		f.samples[i].Key, f.samples[i].PCIAddress = key, fmt.Sprintf("0000:%d0:00.0", i+1)
	}
	s := newHost(t, f).open("CUDA_VISIBLE_DEVICES=2")
	for _, name := range []string{"cuda:1", "CUDA:1", "gpu:1", " 1 ", "GPU-aaaa1111", "gpu-AAAA1", "aaaa1", "20:00.0", "00000000:20:00.0", "1,1"} {
		found := ok(s.Find(t.Context(), name))
		equal(t, fmt.Sprint(len(found), found[0].ID, found[0].State), "1cuda:1masked")
	}
	fails(t, errorOf(s.Find(t.Context(), "GPU-aaaa")), devices.ErrMalformedName, "could be cuda:0 or cuda:1")
	fails(t, errorOf(s.Find(t.Context(), "cdua:1")), devices.ErrNotFound, "did you mean cuda:1")
	fails(t, errorOf(s.Find(t.Context(), "hip:0")), devices.ErrNotFound, "this machine has cpu,cuda:0")
}

func TestPlatformQueries(t *testing.T) {
	f := gpus(4).change(0, busy).change(3, func(s *devices.Sample) { *s = devices.Sample{Info: s.Info, Health: devices.HealthLost} })
	f.samples[0].Cores, f.samples[0].ComputeCapability = devices.Known(16896), "9.0"
	s, ctx := newHost(t, f).open(), t.Context()
	ok(s.Exclude(ctx, devices.Exclusion{Devices: []string{"1"}}))
	equal(t, fmt.Sprint(ok(s.All(ctx))), "[cpu cuda:0 cuda:1 cuda:2 cuda:3]")
	equal(t, fmt.Sprint(ok(s.Usable(ctx, devices.CUDA))), "[cuda:0 cuda:2]")
	equal(t, ok(s.GPU(ctx, 2)), device("cuda:2"))
	fails(t, errorOf(s.GPU(ctx, 4)), devices.ErrNotFound)
	fails(t, errorOf(s.GPU(ctx, -1)), devices.ErrNotFound)

	free, total, err := s.Memory(ctx, device("cuda"))
	equal(t, fmt.Sprint(free/gib, total/gib, err), "60 80 <nil>")
	_, _, err = s.Memory(ctx, device("cuda:3"))
	fails(t, err, nil, "cannot be read")

	report := ok(s.GPUProperties(ctx, device("cuda:0")))
	equal(t, report.String(), `cuda:0  Test card
  key                 KEY-cuda0
  health              ok
  memory              81920 MiB, 61440 MiB free
  cores               16896
  compute capability  9.0
`)
	fails(t, errorOf(s.GPUProperties(ctx, devices.CPUDevice())), devices.ErrInvalid)
}

func TestAnAbsentBackendIsATypedError(t *testing.T) {
	s := newHost(t, gpus(0)).open()
	for _, err := range []error{errorOf(s.Usable(t.Context(), devices.CUDA)), errorOf(s.OpenCL(t.Context()))} {
		fails(t, err, devices.ErrAbsent, "no registered back end")
		_, typed := errors.AsType[*devices.BackendError](err)
		equal(t, typed, true)
	}
}

func TestPreferredIsCUDAElseTheCPUAndNeverMPS(t *testing.T) {
	preferred := func(f *fake, environ ...string) string {
		return newHost(t, f).open(environ...).Preferred(t.Context()).String()
	}
	equal(t, preferred(gpus(2).change(0, busy)), "cuda:1")
	equal(t, preferred(gpus(1).change(0, busy)), "cuda:0")
	equal(t, preferred(gpus(2), "CUDA_VISIBLE_DEVICES="), "cpu")
	equal(t, preferred(cards("mps")), "cpu")
}

func TestEmptyCacheCallsHooksAndTheBackend(t *testing.T) {
	f := gpus(2)
	s := newHost(t, f).open()
	var seen []devices.Device
	defer devices.OnEmptyCache(func(d devices.Device) error { seen = append(seen, d); return nil })()
	for _, name := range []string{"cpu", "cuda:1", "cuda:7"} {
		must(s.EmptyCache(t.Context(), device(name)))
	}
	equal(t, fmt.Sprint(seen, f.emptied), "[cpu cuda:1 cuda:7] [cuda:1]")

	remove := devices.OnEmptyCache(func(devices.Device) error { return os.ErrClosed })
	fails(t, s.EmptyCache(t.Context(), device("cpu")), os.ErrClosed)
	remove()
	must(s.EmptyCache(t.Context(), device("cpu")))
}

func TestFocusOnTheCPUListsTheHostsProcesses(t *testing.T) {
	s := newHost(t, gpus(0)).open()
	equal(t, ok(s.Look(t.Context(), devices.View{})).Devices[0].Processes == nil, true)
	processes := ok(s.Look(t.Context(), devices.View{Focus: []string{"cpu"}})).Devices[0].Processes
	self := processes[slices.IndexFunc(processes, func(p devices.Process) bool { return p.PID == os.Getpid() })]
	equal(t, self.ParentPID, os.Getppid())
	equal(t, self.HostMemoryBytes.Or(0) > 0, true)
}

type openCL struct{ *fake }

func (openCL) SecondaryType() devices.Type { return devices.OpenCL }
func (openCL) Platforms() []string         { return []string{"Test platform"} }

func TestADeviceThatOnlyOpenCLShowsIsListedOnceLocked(t *testing.T) {
	h, ctx := newHost(t, openCL{cards("opencl:0")}), t.Context()
	equal(t, len(ok(h.open().Snapshot(ctx)).Devices), 1)
	summary := ok(h.open().OpenCL(ctx))
	equal(t, fmt.Sprint(summary.Platforms, len(summary.Devices), summary.Default), "[Test platform] 1 opencl:0")
	ok(h.open().Acquire(ctx, devices.Request{Devices: []string{"opencl:0"}, Lease: time.Hour}))
	equal(t, len(ok(h.open().Snapshot(ctx)).Devices[1].Locks), 1)
	equal(t, ids(ok(h.open().Assigned(ctx))), "opencl:0")
}
