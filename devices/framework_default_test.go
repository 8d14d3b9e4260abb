package devices_test

import (
	"errors"
	"os"
	"sync"
	"testing"

	"github.com/devtop/devtop/devices"
)

func TestTheCPUCannotBeLocked(t *testing.T) {
	s := newHost(t, gpus(1)).open()
	fails(t, s.TrySetDefault(t.Context(), devices.CPUDevice(), devices.WithLock()), devices.ErrNotLockable)
	must(s.TrySetDefault(t.Context(), device("cpu:0")))
	equal(t, ok(s.UseDefault(t.Context())), devices.CPUDevice())
}

func TestLockingTwiceSucceedsAndANewDefaultReleases(t *testing.T) {
	h, ctx := newHost(t, gpus(2)), t.Context()
	s, other := h.open(), h.open()
	must(s.TrySetDefault(ctx, device("cuda:0"), devices.WithLock()))
	must(s.TrySetDefault(ctx, device("cuda:0"), devices.WithLock()))
	must(s.TrySetDefault(ctx, device("cuda"))) // the current one, whose lock stays
	equal(t, h.records(), 1)
	equal(t, ok(other.IsLocked(ctx, device("cuda:0"))), true)
	equal(t, ok(s.IsLocked(ctx, device("cuda:0"))), false)

	must(s.TrySetDefault(ctx, device("cuda:1")))
	equal(t, ok(other.IsLocked(ctx, device("cuda:0"))), false)
	equal(t, h.records(), 0)
}

func TestAFailedCallChangesNothingAndCarriesTheHolder(t *testing.T) {
	h, ctx := newHost(t, gpus(4)), t.Context()
	ok(h.open().Acquire(ctx, devices.Request{Devices: []string{"1"}, Note: "sweep"}))
	s := h.open("CUDA_VISIBLE_DEVICES=0,1,2")
	s.SetExcluded(device("cuda:2"))
	must(s.TrySetDefault(ctx, device("cuda:0"), devices.WithLock()))

	err := s.TrySetDefault(ctx, device("cuda:1"), devices.WithLock())
	fails(t, err, devices.ErrLocked, "sweep")
	refusal, _ := errors.AsType[*devices.BusyError](err)
	equal(t, refusal.Obstacles[0].Holders[0].PID, os.Getpid())
	fails(t, s.TrySetDefault(ctx, device("cuda:2")), devices.ErrExcluded)
	fails(t, s.TrySetDefault(ctx, device("cuda:3")), devices.ErrBusy, "CUDA_VISIBLE_DEVICES")
	fails(t, s.TrySetDefault(ctx, device("cuda:4")), devices.ErrNotFound)
	fails(t, s.TrySetDefault(ctx, device("cpu"), devices.WithLock()), devices.ErrNotLockable)

	equal(t, ok(s.UseDefault(ctx)), device("cuda:0"))
	equal(t, h.status("cuda:0").State, devices.StateLocked)
}

func TestUseDefaultLocksAFreeGPUThenTakesTheCPU(t *testing.T) {
	h := newHost(t, gpus(3).change(0, busy))
	ok(h.open().SaveDefault(t.Context(), "2"))
	for _, want := range []string{"cuda:2", "cuda:1", "cpu"} {
		equal(t, ok(h.open().UseDefault(t.Context())), device(want))
	}
	equal(t, h.records(), 2)
}

func TestAfterTheFreezeNothingChanges(t *testing.T) {
	s, ctx := newHost(t, gpus(2)).open(), t.Context()
	equal(t, ok(s.UseDefault(ctx)), device("cuda:0"))
	fails(t, s.TrySetDefault(ctx, device("cuda:1")), devices.ErrFrozen)
	s.SetExcluded(device("cuda:0"), device("cuda:1"))
	must(s.TrySetDefault(ctx, device("cuda:0"), devices.WithLock()))
	equal(t, ok(s.UseDefault(ctx)), device("cuda:0"))
	equal(t, len(ok(s.Usable(ctx, devices.CUDA))), 2)
}

func TestSetExcludedReplacesItsListOnTopOfTheSavedOne(t *testing.T) {
	h, ctx := newHost(t, gpus(3)), t.Context()
	s := h.open()
	ok(s.Exclude(ctx, devices.Exclusion{Devices: []string{"0"}}))
	s.SetExcluded(device("cuda:2"))
	s.SetExcluded(device("cuda:1"))
	equal(t, h.status("cuda:1").Excluded, false)
	equal(t, ok(s.UseDefault(ctx)), device("cuda:2"))
}

func TestUseDefaultFailsWithEverythingExcluded(t *testing.T) {
	h, ctx := newHost(t, gpus(2)), t.Context()
	s := h.open()
	must(s.TrySetDefault(ctx, device("cuda:1"), devices.WithLock()))
	s.SetExcluded(ok(s.All(ctx))...)
	fails(t, errorOf(s.UseDefault(ctx)), devices.ErrExcluded)
	equal(t, h.records(), 0)
	s.SetExcluded(device("cuda")) // the failure froze nothing
	equal(t, ok(s.UseDefault(ctx)), devices.CPUDevice())
}

func TestManyGoroutinesAgreeOnOneDefault(t *testing.T) {
	h := newHost(t, gpus(4))
	s := h.open()
	var group sync.WaitGroup
	var used [16]devices.Device
	for i := range used {
		group.Go(func() {
			if err := s.TrySetDefault(t.Context(), ok(devices.CUDADevice(i%4)), devices.WithLock()); err != nil {
				fails(t, err, devices.ErrFrozen)
			}
			s.SetExcluded(device("hip"))
			used[i] = ok(s.UseDefault(t.Context()))
		})
	}
	group.Wait()
	for _, d := range used {
		equal(t, d, used[0])
	}
	equal(t, h.records(), 1)
}
