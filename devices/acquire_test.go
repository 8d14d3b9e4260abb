package devices_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func named(names string) devices.Request { return devices.Request{Devices: []string{names}} }

func TestAutomaticChoiceGoesByLeaseDefaultTypeAndMemory(t *testing.T) {
	t.Parallel()
	f := cards("hip:0", "xpu:0", "cuda:0", "cuda:1", "cuda:2", "mps", "fpga:0")
	f.change(2, func(s *devices.Sample) { s.MemoryTotalBytes = devices.Known[uint64](24 * gib) })
	h, ctx := newHost(t, f), t.Context()
	s := h.open()
	ok(s.SaveDefault(ctx, "xpu:0"))
	ok(s.Acquire(ctx, devices.Request{Devices: []string{"cuda:2"}, Lease: time.Hour}))
	for _, want := range []string{"cuda:2", "xpu:0", "cuda:1", "cuda:0", "hip:0"} {
		equal(t, ids(ok(s.Acquire(ctx, devices.Request{})).Choice), want)
	}
	fails(t, errorOf(s.Acquire(ctx, devices.Request{AllowCPU: true})), devices.ErrBusy, "mps: used only when named", "hip:0: held by you")
	equal(t, ok(s.Acquire(ctx, named("mps"))).Variables["DEVTOP_DEVICE"], "mps")
}

func TestADiscreteGPUComesBeforeAnIntegratedOne(t *testing.T) {
	t.Parallel()
	f := cards("hip:0", "hip:1").change(0, func(s *devices.Sample) { s.SharedMemory = true })
	f.change(1, func(s *devices.Sample) { s.MemoryTotalBytes = devices.Known[uint64](8 * gib) })
	equal(t, ids(ok(newHost(t, f).open().Choose(t.Context(), devices.Request{}))), "hip:1")
}

func TestClaimingOneAnyOrGivenGPUs(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, cards("cuda:0", "cuda:1", "cuda:2", "cuda:3", "hip:0").change(1, busy)), t.Context()
	s := h.open()
	fails(t, errorOf(s.Acquire(ctx, devices.Request{Count: 4})), devices.ErrBusy, "different types")
	equal(t, h.records(), 0)
	pair := ok(s.Acquire(ctx, devices.Request{Count: 2}))
	equal(t, pair.Variables["CUDA_VISIBLE_DEVICES"], "0,2")
	fails(t, errorOf(s.Acquire(ctx, named("2,3"))), devices.ErrLocked)
	equal(t, ids(ok(s.Acquire(ctx, devices.Request{Devices: []string{"1-3"}, Count: 1})).Choice), "cuda:3")
	equal(t, strings.Join(ok(s.Acquire(ctx, named("1"))).Warnings, ""), "cuda:1 is in use (20.0G)")
	must(pair.Release())
	must(pair.Release())
	equal(t, h.records(), 2)
	must(s.Close())
	equal(t, h.records(), 0)
	fails(t, errorOf(s.Acquire(ctx, devices.Request{})), devices.ErrClosed)
}

func TestSenselessRequestsAreInvalid(t *testing.T) {
	t.Parallel()
	s := newHost(t, cards("cuda:0", "hip:0")).open()
	for _, r := range []devices.Request{
		{Count: -1}, {Lease: 8 * 24 * time.Hour}, {Note: strings.Repeat("x", 1025)}, {Devices: []string{"0"}, Count: 2}, named("cuda:0,hip:0"),
	} {
		fails(t, errorOf(s.Acquire(t.Context(), r)), devices.ErrInvalid)
	}
}

func TestADefaultThatIsNotFreeGivesWay(t *testing.T) {
	t.Parallel()
	s := newHost(t, gpus(2).change(0, busy)).open()
	ok(s.SaveDefault(t.Context(), "0"))
	c := ok(s.Choose(t.Context(), devices.Request{}))
	equal(t, ids(c), "cuda:1")
	equal(t, strings.Join(c.Warnings, "|"), "using cuda:1, as your default cuda:0 is not free: in use (20.0G), with no lock")
}

func TestTheCPUIsNeverASilentFallback(t *testing.T) {
	t.Parallel()
	job, ctx := devices.Request{AllowCPU: true}, t.Context()
	s := newHost(t, gpus(1).change(0, busy)).open()
	fails(t, errorOf(s.Acquire(ctx, job)), devices.ErrBusy)
	ok(s.SaveDefault(ctx, "cpu"))
	equal(t, ids(ok(s.Acquire(ctx, job)).Choice), "cpu")
	equal(t, ids(ok(newHost(t, &fake{probeErr: devices.ErrAbsent}).open().Acquire(ctx, job)).Choice), "cpu")
	fails(t, errorOf(newHost(t, &fake{probeErr: os.ErrPermission}).open().Acquire(ctx, job)), os.ErrPermission, "cannot tell which GPUs")
}

func TestWaitingEndsWithTheHolderOrTheContext(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1))
	holder := ok(h.open().Acquire(t.Context(), devices.Request{}))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := h.open().Acquire(ctx, devices.Request{Wait: true, OnWait: func(busy *devices.BusyError) {
		equal(t, busy.Place, 1)
		equal(t, h.status("0").Waiting, 1)
		cancel()
	}})
	fails(t, err, context.Canceled)
	fails(t, err, devices.ErrLocked)
	equal(t, h.records(), 1)

	lock := ok(h.open().Acquire(t.Context(), devices.Request{Wait: true, OnWait: func(*devices.BusyError) { must(holder.Release()) }}))
	equal(t, ids(lock.Choice), "cuda:0")
	equal(t, h.records(), 1)
	fails(t, errorOf(h.open().Acquire(t.Context(), devices.Request{Wait: true, Count: 2})), devices.ErrBusy, "has only 1")
}

func TestAWaiterNoticesAnUnlockedJobEnding(t *testing.T) {
	t.Parallel()
	f := gpus(1).change(0, busy)
	finish := func(*devices.BusyError) { f.change(0, func(s *devices.Sample) { *s = idle(s.ID) }) }
	equal(t, ids(ok(newHost(t, f).open().Acquire(t.Context(), devices.Request{Wait: true, OnWait: finish})).Choice), "cuda:0")
}

func TestSharesFillOneCardAndBlockAWholeClaim(t *testing.T) {
	t.Parallel()
	s, share := newHost(t, gpus(2)).open(), devices.Request{Share: 20 * gib}
	for _, want := range []string{"cuda:0", "cuda:0", "cuda:0", "cuda:0", "cuda:1"} {
		equal(t, ids(ok(s.Acquire(t.Context(), share)).Choice), want)
	}
	fails(t, errorOf(s.Acquire(t.Context(), devices.Request{})), devices.ErrLocked)
	fails(t, errorOf(s.Acquire(t.Context(), devices.Request{Share: 61 * gib})), devices.ErrLocked, "no room for 61")
	fails(t, errorOf(s.Acquire(t.Context(), devices.Request{MinFree: 81 * gib, Wait: true})), devices.ErrBusy, "has only 80")
}

func TestLeasesRenewShrinkAndOutliveTheProcess(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, gpus(3)), t.Context()
	s := h.open()
	ok(s.Acquire(ctx, devices.Request{Devices: []string{"0-2"}, Lease: time.Hour, Note: "notebook"}))
	must(s.Close())
	renewed := ok(h.open().Acquire(ctx, devices.Request{Devices: []string{"1"}, Lease: 9 * time.Hour}))
	equal(t, renewed.Claim.Note, "notebook")
	equal(t, len(h.status("1").Locks), 1)
	equal(t, strings.Join(h.status("0").Locks[0].Devices, ","), "cuda:0,cuda:2")
	equal(t, strings.Join(ok(h.open().Unlock(ctx, "2"))[0].Devices, ","), "cuda:2")
	equal(t, ids(ok(h.open().Assigned(ctx))), "cuda:0,cuda:1")
	must(renewed.Release())
	equal(t, len(ok(h.open().Unlock(ctx))), 1)
	equal(t, h.records(), 0)
}

func TestSelectionsAndLocksFollowTheKeyWhenNumbersShift(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, gpus(3)), t.Context()
	s := h.open()
	ok(s.SaveDefault(ctx, "0"))
	ok(s.Exclude(ctx, devices.Exclusion{Devices: []string{"1"}}))
	ok(s.Acquire(ctx, named("2")))
	shifted := gpus(3)
	for i := range shifted.samples {
		shifted.samples[i].Key = gpus(3).samples[(i+1)%3].Key
	}
	h.backend = shifted
	equal(t, [3]bool{h.status("2").Default, h.status("0").Excluded, h.status("1").State == devices.StateLocked}, [3]bool{true, true, true})
}

func TestAHoldIsRestoredWhenItsRecordIsDeleted(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1))
	ok(h.open().Acquire(t.Context(), devices.Request{}))
	must(os.RemoveAll(h.locks()))
	testrig.Eventually(t, "the record", func() bool { return h.records() > 0 && h.status("0").State == devices.StateLocked })
}

func TestAnUnusableLockDirectoryIsNeitherFreeNorBusy(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1))
	must(os.WriteFile(h.locks(), nil, 0o600))
	d := h.status("0")
	equal(t, [2]bool{d.Free, d.Locks == nil}, [2]bool{false, true})
	err := errorOf(h.open().UseDefault(t.Context()))
	fails(t, err, nil, "not a real directory")
	equal(t, slices.ContainsFunc(ok(h.open().Look(t.Context(), devices.View{})).Problems, func(p devices.Problem) bool { return p.Source == "locks" }), true)
}

func TestTheOwnerOfAGPUCanLeaseOneOfItsInstances(t *testing.T) {
	t.Parallel()
	s := newHost(t, gpus(1).change(0, func(s *devices.Sample) { s.Parts = []devices.Sample{idle("cuda:0/0")} })).open()
	for _, id := range []string{"cuda:0", "cuda:0/0"} {
		equal(t, ids(ok(s.Acquire(t.Context(), devices.Request{Devices: []string{id}, Lease: time.Hour})).Choice), id)
	}
}

func TestAWaiterComesToListALockedGPUThatWasSlowToAnswer(t *testing.T) {
	t.Parallel()
	f, answer := gpus(2), make(chan struct{})
	h := newHost(t, f)
	ok(h.open().Acquire(t.Context(), devices.Request{Count: 2}))
	f.onSample = func(id string) {
		if id == "cuda:1" {
			<-answer
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	var waiter sync.WaitGroup
	defer waiter.Wait()
	defer cancel()
	queued := sync.OnceFunc(func() { close(answer) })
	waiter.Go(func() {
		_, err := h.open().Acquire(ctx, devices.Request{Wait: true, OnWait: func(*devices.BusyError) { queued() }})
		fails(t, err, context.Canceled)
	})
	<-answer
	testrig.Eventually(t, "the waiter to list it", func() bool { return h.status("1").Waiting == 1 })
}
