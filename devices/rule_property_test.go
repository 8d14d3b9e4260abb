package devices_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	service "github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
)

// dice makes up machines and requests.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func oneOf[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) card(id string) devices.Sample {
	s := idle(id)
	oneOf(d,
		func(*devices.Sample) {}, func(*devices.Sample) {}, func(*devices.Sample) {}, busy, busy,
		func(s *devices.Sample) { s.MemoryTotalBytes = devices.Known[uint64](24 * gib) },
		func(s *devices.Sample) { s.MemoryUsedBytes = devices.Reading[uint64]{} },
		func(s *devices.Sample) {
			s.Health = oneOf(d, devices.HealthDegraded, devices.HealthLost, devices.HealthAsleep)
		},
		func(s *devices.Sample) { s.Slowdown = "power brake" },
		func(s *devices.Sample) {
			s.Health, s.HealthNote, s.Slowdown = devices.HealthDegraded, "power brake", "power brake"
		},
		labelled(naming.ComputeMode, naming.ComputeExclusiveProcess),
		func(s *devices.Sample) { s.Parts = []devices.Sample{idle(id + "/0"), idle(id + "/1")} },
	)(&s)
	s.SharedMemory = !strings.HasPrefix(id, "cuda") && d.oneIn(2)
	return s
}

// machine returns a System with made-up cards, selections, masks, locks and waiters, and its devices' IDs.
func (d dice) machine(t *testing.T) (*devices.System, []string) {
	f, nvidia := &fake{}, &fake{probeErr: devices.ErrAbsent}
	var all []devices.Sample
	var names []string
	for _, kind := range []string{"cuda", "cuda", "hip", "xpu", "fpga"} {
		for i := range d.IntN(4 - min(len(names), 2)) {
			if id := fmt.Sprint(kind, ":", i); !slices.Contains(names, id) {
				card := d.card(id)
				f.samples, all, names = append(f.samples, card), append(append(all, card), card.Parts...), append(names, id)
			}
		}
	}
	if !slices.Contains(names, "cuda:0") && d.oneIn(2) {
		nvidia.probeErr = errors.New("version mismatch")
	}
	h := newHost(t, f)
	environ := oneOf(d, nil, nil, nil, []string{"CUDA_VISIBLE_DEVICES=1,2"}, []string{"HIP_VISIBLE_DEVICES=-1"})
	s := h.openWith(devices.WithBackend("nvidia", nvidia), devices.WithEnviron(append(environ, "CUDA_MPS_PIPE_DIRECTORY="+h.dir)))
	if len(all) == 0 {
		return s, []string{"cpu"}
	}
	if d.oneIn(3) {
		_, _ = s.SaveDefault(t.Context(), oneOf(d, append(names, "cpu")...)) // a lost one is refused
	}
	if d.oneIn(3) {
		ok(s.Exclude(t.Context(), devices.Exclusion{Devices: []string{oneOf(d, names...)}, ForAll: d.oneIn(2)}))
	}
	for range d.IntN(6) {
		d.claim(t, h, all)
	}
	return s, append(names, "cpu", "0", "cuda:0/1")
}

// claim publishes a hold, a lease or a waiter, as someone else if this process may.
func (d dice) claim(t *testing.T, h host, all []devices.Sample) {
	time.Sleep(time.Millisecond)
	r := lockfile.Record{
		Kind: oneOf(d, lockfile.Hold, lockfile.Lease, lockfile.Wait, lockfile.Wait), Count: 1, Share: oneOf[int64](d, 0, 0, 20*gib, 50*gib),
		Since: time.Now().UnixNano(), Expires: time.Now().Add(time.Hour).UnixNano(), PID: 1,
	}
	for _, i := range d.Perm(len(all))[:min(1+d.IntN(2), len(all))] {
		r.Devices, r.Names = append(r.Devices, all[i].Key), append(r.Names, all[i].ID)
	}
	if r.Kind == lockfile.Wait {
		r.Count, r.MinFree = 1+d.IntN(len(r.Devices)), oneOf[int64](d, 0, 0, 70*gib)
		r.Named = r.Count == len(r.Devices) && d.oneIn(2)
		r.Expects = r.Devices[:d.IntN(len(r.Devices)+1)]
	}
	handle := ok(lockfile.At(h.locks()).Publish(r))
	t.Cleanup(func() { _ = handle.Release() })
	if ok(handle.Keep()); r.Kind != lockfile.Wait {
		must(handle.Grant())
	}
	if uid := oneOf(d, 0, 1001, 1002); os.Getuid() == 0 {
		must(os.Chown(ok(filepath.Glob(h.locks() + "/*" + handle.ID + "*." + string(r.Kind)))[0], uid, uid))
	}
}

func (d dice) request(names []string) devices.Request {
	r := devices.Request{
		AllowCPU: true, Count: oneOf(d, 0, 0, 1, 2), Wait: d.oneIn(4),
		Share: oneOf[uint64](d, 0, 0, 20*gib, 40*gib), MinFree: oneOf[uint64](d, 0, 0, 0, 70*gib),
	}
	for range oneOf(d, 0, 0, 1, 2) {
		r.Devices = append(r.Devices, oneOf(d, names...))
	}
	return r
}

// outcome words a choice, so that two can be compared.
func outcome(c devices.Choice, err error) string {
	if err != nil {
		return fmt.Sprint("busy=", errors.Is(err, devices.ErrBusy), " ", err)
	}
	return fmt.Sprint(ids(c), c.Warnings)
}

func TestTheListRunAndRunOnAHostAgree(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for -short")
	}
	t.Parallel()
	granted, refused := 0, 0
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 11))}
			s, names := d.machine(t)
			time.Sleep(time.Millisecond)
			var sent devices.Snapshot
			must(json.Unmarshal(ok(json.Marshal(ok(s.Snapshot(t.Context())))), &sent))
			checkListAgainstRun(t, s, sent)
			for range 8 {
				if checkHostAgainstRun(t, s, sent, d.request(names)) {
					granted++
				} else {
					refused++
				}
			}
			if t.Failed() {
				t.Fatalf("with seed %d", seed)
			}
		})
	}
	if min(granted, refused) < 400 {
		t.Errorf("%d requests were granted and %d refused, so one side is barely tested", granted, refused)
	}
}

// checkListAgainstRun holds each row of the list to what it promises.
func checkListAgainstRun(t *testing.T, s *devices.System, list devices.Snapshot) {
	automatic, automaticErr := s.Choose(t.Context(), devices.Request{})
	for _, d := range list.Devices[1:] {
		_, err := s.Choose(t.Context(), named(d.ID))
		switch barred := slices.Contains([]devices.State{devices.StateLocked, devices.StateExcluded, devices.StateMasked}, d.State); {
		case barred && err == nil:
			t.Errorf("%s is listed as %s, yet granted", d.ID, d.State)
		case d.Free && err != nil && len(list.Waiters) == 0:
			t.Errorf("%s is listed as free, yet: %v", d.ID, err)
		case d.Free && d.Reason == "" && !d.Device().Is(devices.FPGA) && automaticErr != nil && len(list.Waiters) == 0:
			t.Errorf("%s is listed as free, yet with no device named: %v", d.ID, automaticErr)
		case ids(automatic) == d.ID && !d.Free && len(d.Locks) == 0:
			t.Errorf("%s was chosen, yet is listed as %s", d.ID, d.State)
		}
	}
}

type stillHost struct {
	service.Service
	sent devices.Snapshot
}

func (h stillHost) Snapshots(context.Context, devices.View) ([]devices.Snapshot, error) {
	return []devices.Snapshot{h.sent}, nil
}

// checkHostAgainstRun reports whether the request was granted.
func checkHostAgainstRun(t *testing.T, s *devices.System, sent devices.Snapshot, r devices.Request) bool {
	choice, err := s.Choose(t.Context(), r)
	if here, there := outcome(choice, err), outcome(sent.Choose(r)); here != there {
		t.Errorf("%+v\nthe machine says %s\nits snapshot says %s", r, here, there)
	}
	fleet := service.Fleet{Members: []service.Member{{Service: stillHost{sent: sent}}}}
	_, pickErr := fleet.Pick(t.Context(), r, false)
	hasNoGPU := err == nil && len(r.Devices) == 0 && ids(choice) == "cpu" && len(choice.Warnings) > 0
	mayQueue := r.Wait && errors.Is(err, devices.ErrBusy)
	if !mayQueue && (pickErr == nil) != (err == nil && !hasNoGPU) {
		t.Errorf("%+v\nrun says %s\nrun --host says %v", r, outcome(choice, err), pickErr)
	}
	return err == nil
}
