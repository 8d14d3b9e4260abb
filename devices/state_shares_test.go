package devices_test

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

// runs puts these processes, and nothing else, on a card.
func runs(processes ...devices.Process) func(*devices.Sample) {
	return func(s *devices.Sample) {
		var used uint64
		for _, p := range processes {
			used += p.MemoryBytes.Or(0)
		}
		s.Processes, s.MemoryUsedBytes = processes, devices.Known(used)
	}
}

func using(pid int, gibs uint64) devices.Process {
	return devices.Process{PID: pid, MemoryBytes: devices.Known(gibs * gib)}
}

func share(gibs uint64, pid int, names ...string) devices.Request {
	return devices.Request{Share: gibs * gib, PID: pid, Unstarted: true, Devices: names}
}

// refuses checks that the machine and its snapshot both refuse the request with those words.
func refuses(t *testing.T, s *devices.System, r devices.Request, words string) {
	t.Helper()
	var sent devices.Snapshot
	must(json.Unmarshal(ok(json.Marshal(ok(s.Snapshot(t.Context())))), &sent))
	fails(t, errorOf(sent.Choose(r)), devices.ErrBusy, words)
	fails(t, errorOf(s.Choose(t.Context(), r)), devices.ErrBusy, words)
}

func TestAShareFitsByMeasuredAndPromisedMemory(t *testing.T) {
	t.Parallel()
	server, job := testrig.Sleeper(t), testrig.Sleeper(t)
	f := gpus(1).change(0, runs(using(server, 50)))
	h, ctx := newHost(t, f), t.Context()
	s := h.open()
	refuses(t, s, devices.Request{}, "with no lock; up to --share 30G would fit")
	refuses(t, s, share(31, job, "0"), "no room for 31.0G: only 30.0G is free")
	equal(t, fmt.Sprint(ok(s.Acquire(ctx, share(20, job))).Warnings), "[]")
	for _, taken := range []uint64{0, 5, 20} { // as it takes what it was promised, the room stays the same
		f.change(0, runs(using(server, 50), using(job, taken)))
		refuses(t, s, share(11, 1), "only 10.0G is free and not promised")
		equal(t, h.status("0").Locks[0].OverShare, false)
	}
	f.change(0, runs(using(server, 50), using(job, 24)))
	refuses(t, s, share(7, 1), "only 6.0G")
	equal(t, h.status("0").Locks[0].OverShare, true)
	f.change(0, func(s *devices.Sample) { s.MemoryUsedBytes = devices.Known[uint64](50 * gib) }) // read before the job grew
	refuses(t, s, share(7, 1), "only 6.0G")
}

func TestAShareNeverLandsOnAStrangersUnlockedWork(t *testing.T) {
	t.Parallel()
	colleague := using(4194305, 2)
	colleague.User = devices.Known("userb")
	for name, p := range map[string]devices.Process{"a colleague's": colleague, "nobody's": using(4194305, 2)} {
		t.Run(name, func(t *testing.T) {
			s := newHost(t, gpus(1).change(0, runs(p, using(os.Getppid(), 5)))).open()
			refuses(t, s, share(1, 1), "with no lock")
			refuses(t, s, share(1, 1, "0"), "with no lock")
		})
	}
	f := gpus(1)
	s := newHost(t, f).open()
	ok(s.Acquire(t.Context(), share(1, 1)))
	f.change(0, runs(colleague))
	refuses(t, s, share(1, 1), "partly with no lock")
}

func TestRacingSharesNeverExceedTheFreeMemory(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1).change(0, runs(using(os.Getppid(), 50))))
	var racers sync.WaitGroup
	for range 10 {
		racers.Go(func() { _, _ = h.open().Acquire(t.Context(), devices.Request{Share: 8 * gib}) })
	}
	racers.Wait()
	equal(t, h.records(), 3)
}

func TestWhatRunsAlreadyCanBeLockedOnAFullCard(t *testing.T) {
	t.Parallel()
	notebook := testrig.Sleeper(t)
	s, ctx := newHost(t, gpus(1).change(0, runs(using(notebook, 70)))).open(), t.Context()
	must(ok(s.Acquire(ctx, devices.Request{Share: 72 * gib, PID: notebook})).Release())
	ok(s.Acquire(ctx, devices.Request{Share: 72 * gib, Lease: time.Hour}))
	equal(t, ok(s.Acquire(ctx, devices.Request{Lease: time.Hour})).Claim.ShareBytes, 72*gib)
	equal(t, ok(s.Acquire(ctx, devices.Request{Lease: time.Hour, Whole: true})).Claim.ShareBytes, 0)
}

func TestFrameworksAreToldOfAShare(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(2))
	told := func(r devices.Request, environ ...string) string {
		lock := ok(h.open(environ...).Acquire(t.Context(), r))
		defer func() { must(lock.Release()) }()
		v := lock.Variables
		return fmt.Sprint(lock.Claim.ShareBytes/gib, "|", v["XLA_PYTHON_CLIENT_MEM_FRACTION"], "|", v["CUPY_GPU_MEMORY_LIMIT"], "|", v["TF_FORCE_GPU_ALLOW_GROWTH"])
	}
	equal(t, told(devices.Request{Share: 20 * gib, UsualShare: gib}), "20|0.242188|20803747840|true")
	equal(t, told(devices.Request{Share: 20 * gib}, "XLA_CLIENT_MEM_FRACTION=.1", "CUPY_GPU_MEMORY_LIMIT=5%"), "20|||true")
	equal(t, told(devices.Request{UsualShare: 8 * gib}), "8|||true")
	equal(t, told(devices.Request{UsualShare: 8 * gib, Whole: true}), "0|||")
	equal(t, told(devices.Request{UsualShare: 8 * gib, Devices: []string{"0,1"}}), "0|||")
}

func TestAModelIsFoundHoweverItIsTyped(t *testing.T) {
	t.Parallel()
	s := newHost(t, gpus(2).change(1, func(s *devices.Sample) { s.Name = "NVIDIA GeForce RTX 4090" })).open()
	for _, typed := range []string{"4090", "rtx4090", " RTX-4090 "} {
		equal(t, ids(ok(s.Choose(t.Context(), devices.Request{Model: typed}))), "cuda:1")
	}
	refuses(t, s, devices.Request{Model: "h100", AllowCPU: true}, "cuda:1: its model is NVIDIA GeForce RTX 4090")
	refuses(t, s, devices.Request{Model: "4090", Devices: []string{"0"}}, "its model is Test card")
	fails(t, errorOf(s.Choose(t.Context(), devices.Request{Model: " "})), devices.ErrInvalid)
	fails(t, errorOf(newHost(t, gpus(0)).open().Choose(t.Context(), devices.Request{Model: "h100", AllowCPU: true})), devices.ErrBusy)
}

func TestAShareIsNotCountedTwiceInAContainer(t *testing.T) {
	t.Parallel()
	f := gpus(1)
	s := newHost(t, f).open()
	ok(s.Acquire(t.Context(), share(40, 1)))
	f.change(0, runs(using(4194305, 35))) // the driver gives the host's PID
	refuses(t, s, share(41, 1), "no room")
	ok(s.Acquire(t.Context(), share(40, 1)))
}
