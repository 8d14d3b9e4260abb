package devices_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
)

func integrated(s *devices.Sample) { s.SharedMemory = true }

func slowed(s *devices.Sample) { s.Slowdown = "power brake" }

func TestAnIntegratedGPUIsChosenOnlyAloneOrOnRequest(t *testing.T) {
	t.Parallel()
	ctx, job := t.Context(), devices.Request{AllowCPU: true}
	equal(t, outcome(newHost(t, cards("hip:0").change(0, integrated)).open().Choose(ctx, job)), "hip:0[]")

	s := newHost(t, cards("hip:0", "xpu:0").change(0, integrated).change(1, busy)).open()
	fails(t, errorOf(s.Choose(ctx, job)), devices.ErrBusy, "hip:0: an integrated GPU", "xpu:0: in use")
	equal(t, ids(ok(s.Choose(ctx, named("0")))), "xpu:0")
	ok(s.SaveDefault(ctx, "hip:0"))
	equal(t, outcome(s.Choose(ctx, job)), "hip:0[]")
}

func TestALaterTypeIsAnnounced(t *testing.T) {
	t.Parallel()
	s := newHost(t, cards("cuda:0", "hip:0").change(0, busy)).open()
	equal(t, outcome(s.Choose(t.Context(), devices.Request{})), "hip:0[using hip:0, a different kind of device, as no cuda device can take the job now]")
}

func TestABrokenDriverSendsNoJobToAnotherKindOfDevice(t *testing.T) {
	t.Parallel()
	synctest.Test(t, testBrokenDriver) // a waiter bears a fault for 5 s of its clock
}

func testBrokenDriver(t *testing.T) {
	for _, other := range []string{"hip:0", "privateuseone:0"} {
		s := newHost(t, cards(other)).openWith(devices.WithBackend("nvidia", &fake{probeErr: os.ErrPermission}))
		for _, r := range []devices.Request{{AllowCPU: true}, named("0"), {Wait: true}} {
			fails(t, errorOf(s.Acquire(t.Context(), r)), os.ErrPermission, "nvidia")
		}
		equal(t, ids(ok(s.Choose(t.Context(), named(other)))), other)
	}
	s := newHost(t, gpus(1)).openWith(devices.WithBackend("amd", &fake{probeErr: os.ErrPermission}))
	equal(t, outcome(s.Choose(t.Context(), devices.Request{})), "cuda:0[]")
}

func TestASlowedGPUIsChosenLast(t *testing.T) {
	t.Parallel()
	s, ctx := newHost(t, gpus(4).change(0, slowed)).open(), t.Context()
	equal(t, ids(ok(s.Choose(ctx, devices.Request{Count: 3}))), "cuda:1,cuda:2,cuda:3")
	ok(s.SaveDefault(ctx, "0"))
	equal(t, outcome(s.Choose(ctx, devices.Request{})), "cuda:1[using cuda:1, as your default cuda:0 is slowed down: power brake]")
	ok(s.Acquire(ctx, named("1-3")))
	equal(t, outcome(s.Choose(ctx, devices.Request{})), "cuda:0[cuda:0 is slowed down: power brake]")
}

func TestALeaseOutlastsASlowdownButNotAFault(t *testing.T) {
	t.Parallel()
	f := gpus(2).change(0, func(s *devices.Sample) { slowed(s); s.Health, s.HealthNote = devices.HealthDegraded, s.Slowdown })
	h, ctx := newHost(t, f), t.Context()
	ok(h.open().Acquire(ctx, devices.Request{Devices: []string{"0"}, Lease: time.Hour}))
	equal(t, strings.HasPrefix(h.status("0").Reason, "degraded: power brake; leased to you"), true)
	equal(t, outcome(h.open().Choose(ctx, devices.Request{})), "cuda:0[cuda:0 is degraded: power brake]")
	f.change(0, func(s *devices.Sample) { s.HealthNote = "row remapping failed" })
	equal(t, ids(ok(h.open().Choose(ctx, devices.Request{}))), "cuda:1")
}

func TestAWaiterListsNoDeviceThatItIsHeldBackFrom(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(2).change(0, busy).change(1, func(s *devices.Sample) { s.Health = devices.HealthDegraded }))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := h.open().Acquire(ctx, devices.Request{Wait: true, OnWait: func(*devices.BusyError) {
		equal(t, fmt.Sprint(ok(h.open().Snapshot(t.Context())).Waiters[0].Devices), "[cuda:0]")
		cancel()
	}})
	fails(t, err, context.Canceled, "cuda:1: degraded")
}

func TestAnExclusiveGPUTakesASecondShareOnlyUnderMPS(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1).change(0, labelled(naming.ComputeMode, naming.ComputeExclusiveProcess)))
	s, share := h.open("CUDA_MPS_PIPE_DIRECTORY="+h.dir), devices.Request{Share: 20 * gib}
	ok(s.Acquire(t.Context(), share))
	fails(t, errorOf(s.Acquire(t.Context(), share)), devices.ErrLocked, "exclusive mode without MPS")
	must(os.WriteFile(h.dir+"/control", nil, 0o600))
	equal(t, ids(ok(s.Acquire(t.Context(), share)).Choice), "cuda:0")
}

func TestTheLogSaysWhyOnce(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	f, plans := gpus(2).change(0, busy).change(1, busy), 0
	s := newHost(t, f).openWith(devices.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	ok(s.Acquire(t.Context(), devices.Request{Wait: true, OnWait: func(*devices.BusyError) {
		if plans++; plans == 2 {
			f.change(1, func(s *devices.Sample) { *s = idle(s.ID) })
		}
	}}))
	for _, line := range []string{`"passed over" device=cuda:0 reason="in use (20.0G)`, `waiting reason="need 1 device, but none is free"`, `chosen device=cuda:1`} {
		if strings.Count(log.String(), line) != 1 {
			t.Errorf("want %s once in:\n%s", line, &log)
		}
	}
}
