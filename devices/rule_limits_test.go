package devices_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

// limit writes the site's file, and returns its path.
func (h host) limit(rules string) string {
	path := filepath.Join(h.dir, "system", "config.toml")
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte("[limits]\n"+rules), 0o644))
	return path
}

func TestARefusalNamesTheLimitAndItsFile(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, gpus(8)), t.Context()
	path, s := h.limit("max_lease = '2h'\nmax_devices_per_user = 3"), h.open()
	refused := func(r devices.Request, kind error, words string) {
		t.Helper()
		fails(t, errorOf(ok(s.Snapshot(ctx)).Choose(r)), kind, words+" in "+path) // as run --host asks
		fails(t, errorOf(s.Acquire(ctx, r)), kind, words+" in "+path)
	}
	refused(devices.Request{Lease: 3 * time.Hour}, devices.ErrInvalid, `max_lease = "2h"`)
	refused(devices.Request{Lease: 3 * time.Hour, From: time.Now().Add(time.Hour)}, devices.ErrInvalid, `max_lease = "2h"`)
	refused(devices.Request{Count: 4, Wait: true}, devices.ErrBusy, "4 devices are over the limit: max_devices_per_user = 3")
	ok(s.Acquire(ctx, devices.Request{Devices: []string{"6,7"}, Lease: time.Hour}))
	refused(named("0,1"), devices.ErrBusy, "you have 2 devices locked or booked, and 2 more would be over the limit: max_devices_per_user = 3")
	equal(t, ids(ok(s.Acquire(ctx, devices.Request{Count: 3})).Choice), "cuda:0,cuda:6,cuda:7") // a job inside a lease counts once
	refused(devices.Request{Share: gib}, devices.ErrBusy, "max_devices_per_user = 3")
	refused(devices.Request{Devices: []string{"1"}, PID: os.Getppid()}, devices.ErrBusy, "max_devices_per_user = 3")
	equal(t, h.status("1").Free, true)
	h.limit("max_devices_per_user = 2")
	equal(t, ids(ok(s.Acquire(ctx, devices.Request{Count: 2, Lease: time.Hour})).Choice), "cuda:6,cuda:7") // renewed though over a lowered limit
}

func TestABrokenSiteFileStopsLocksAndIsNamed(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(2))
	ok(h.open().Acquire(t.Context(), devices.Request{Lease: time.Hour}))
	path := h.limit("max_lease = 24h")
	fails(t, errorOf(h.open().Acquire(t.Context(), devices.Request{})), nil, path+", line 2")
	fails(t, errorOf(ok(h.open().Snapshot(t.Context())).Choose(devices.Request{})), nil, path+", line 2")
	equal(t, len(ok(h.open().Unlock(t.Context()))), 1)
}

func TestTheDeviceLimitHoldsUnderRacingRequests(t *testing.T) {
	t.Parallel()
	for range 3 {
		h := newHost(t, gpus(12))
		h.limit("max_devices_per_user = 3")
		var racers sync.WaitGroup
		for i := range 12 {
			r := named(fmt.Sprint(i))
			if r.Lease = time.Duration(min(i%3, 1)) * time.Hour; i%3 == 2 {
				r.Share = gib
			}
			s := h.open()
			racers.Go(func() {
				if _, err := s.Acquire(t.Context(), r); err != nil && !strings.Contains(err.Error(), "not answering") { // on a busy machine
					fails(t, err, devices.ErrBusy, "max_devices_per_user")
				}
			})
		}
		racers.Wait()
		equal(t, len(ok(lockfile.At(h.locks()).Scan(lockfile.Hold, lockfile.Lease))), 3)
	}
}

func TestAWaiterAtTheLimitListsOnlyItsOwnDevicesAndThenStarts(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(4))
	h.limit("max_devices_per_user = 2")
	first, second := ok(h.open().Acquire(t.Context(), named("1"))), ok(h.open().Acquire(t.Context(), named("2")))
	for listed, c := range map[string]struct {
		request devices.Request
		ends    *devices.Lock
	}{"[[cuda:1 cuda:2]]": {devices.Request{}, first}, "[[]]": {named("3"), second}} {
		c.request.Wait, c.request.Behind = true, func() int { return 7 }
		once := sync.OnceFunc(func() {
			lists := [][]string{}
			for _, w := range ok(h.open().Snapshot(t.Context())).Waiters {
				lists = append(lists, w.Devices)
				equal(t, fmt.Sprint(w.Behind, " ", w.HeldBack), "7 at the limit: max_devices_per_user = 2")
			}
			equal(t, fmt.Sprint(lists), listed)
			must(c.ends.Release())
		})
		c.request.OnWait = func(*devices.BusyError) { once() }
		must(ok(h.open().Acquire(t.Context(), c.request)).Release())
		ok(h.open().Acquire(t.Context(), named(c.ends.Devices[0].ID)))
	}
}

// giveAway makes the lock with that id a colleague's.
func (h host) giveAway(id string) {
	if os.Geteuid() != 0 {
		h.t.Skip("acting as another user needs root")
	}
	must(os.Chown(ok(filepath.Glob(filepath.Join(h.locks(), id+".*")))[0], 4242, -1))
}

func TestARenewalStopsAtMaxLeaseWhileSomeoneWaits(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, gpus(1)), t.Context()
	h.limit("max_lease = '1h'")
	s, lease := h.open(), devices.Request{Lease: time.Hour}
	first := ok(s.Acquire(ctx, lease)).Claim
	testrig.Eventually(t, "the clock to move", func() bool { return time.Since(first.Since) > 2*time.Millisecond })
	equal(t, ok(s.Acquire(ctx, lease)).Claim.FirstSince, first.Since)
	waiter := ok(lockfile.At(h.locks()).Publish(lockfile.Record{Kind: lockfile.Wait, Devices: []string{"KEY-cuda0"}, Count: 1, Since: 1}))
	defer func() { must(waiter.Release()) }()
	h.giveAway(waiter.ID)
	testrig.Eventually(t, "the renewal to be refused", func() bool {
		_, err := s.Choose(context.Background(), lease)
		return errors.Is(err, devices.ErrBusy)
	})
	fails(t, errorOf(s.Acquire(ctx, lease)), devices.ErrBusy, "cannot be renewed past", `max_lease = "1h"`)
	ok(s.Acquire(ctx, devices.Request{Lease: time.Minute}))
}

func TestBookingsOnEndCountAsOneLease(t *testing.T) {
	t.Parallel()
	h, ctx, start := newHost(t, gpus(1)), t.Context(), time.Now().Add(time.Hour).Truncate(time.Minute)
	h.limit("max_lease = '2h'")
	s := h.open()
	ok(s.Acquire(ctx, booking("0", start)))
	ok(s.Acquire(ctx, booking("0", start.Add(time.Hour))))
	for _, gap := range []time.Duration{0, time.Minute} {
		fails(t, errorOf(s.Acquire(ctx, booking("0", start.Add(2*time.Hour+gap)))), devices.ErrBusy,
			"counts as one lease", `max_lease = "2h"`, "the next free time is "+units.Date(start.Add(3*time.Hour)))
	}
	fails(t, errorOf(s.Acquire(ctx, devices.Request{Lease: 30 * time.Minute})), devices.ErrBusy, "counts as one lease")
	ok(s.Acquire(ctx, booking("0", start.Add(3*time.Hour))))
}
