package devices_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

// booking is for an hour.
func booking(names string, from time.Time) devices.Request {
	return devices.Request{Devices: []string{names}, From: from, Lease: time.Hour}
}

func TestABookingSteersOthersByTheirEnd(t *testing.T) {
	t.Parallel()
	h, ctx, start := newHost(t, gpus(2)), t.Context(), time.Now().Add(2*time.Hour).Truncate(time.Minute)
	s := h.open()
	h.giveAway(ok(s.Acquire(ctx, booking("0", start))).Claim.ID)
	for want, requests := range map[string][]devices.Request{
		"cuda:0[]": {{Lease: time.Hour}, {TimeLimit: time.Hour}},
		"cuda:1[]": {{Lease: 3 * time.Hour}, {TimeLimit: 3 * time.Hour}, {}},
	} {
		for _, r := range requests {
			equal(t, outcome(s.Choose(ctx, r)), want)
			equal(t, outcome(ok(s.Snapshot(ctx)).Choose(r)), want)
		}
	}
	fails(t, errorOf(s.Acquire(ctx, booking("0", start.Add(-time.Minute)))), devices.ErrBusy,
		"the next free time is "+units.Date(start.Add(time.Hour)), "cuda:0: booked by 4242 from")
	fails(t, errorOf(s.Acquire(ctx, booking("0", start.AddDate(0, 0, 15)))), devices.ErrInvalid, "14 days")
	fails(t, errorOf(s.Acquire(ctx, booking("0", start.AddDate(0, 0, -1)))), devices.ErrInvalid, "in the past")

	ok(s.Acquire(ctx, named("1")))
	equal(t, strings.Contains(outcome(s.Choose(ctx, devices.Request{})), "cuda:0[cuda:0 is booked by 4242"), true)
	waiting, leave := context.WithCancel(ctx)
	_, err := s.Acquire(waiting, devices.Request{TimeLimit: 3 * time.Hour, Wait: true, OnWait: func(*devices.BusyError) {
		equal(t, fmt.Sprint(ok(h.open().Snapshot(ctx)).Waiters[0].Devices), "[cuda:1]")
		leave()
	}})
	fails(t, err, context.Canceled, "cuda:0: booked by")
}

func TestABookingIsALeaseFromItsStart(t *testing.T) {
	t.Parallel()
	h, ctx := newHost(t, gpus(2)), t.Context()
	s := h.open()
	var soon time.Time
	var theirs *devices.Lock
	for wait := 100 * time.Millisecond; theirs == nil; wait *= 2 { // a slow machine may miss the start
		soon = time.Now().Add(wait)
		theirs, _ = s.Acquire(ctx, booking("0", soon))
	}
	h.giveAway(theirs.Claim.ID)
	later := ok(s.Acquire(ctx, booking("1", soon.Add(time.Hour))))
	testrig.Eventually(t, "the start", func() bool { return time.Now().After(soon) })
	fails(t, errorOf(s.Acquire(ctx, named("0"))), devices.ErrLocked, "leased to 4242")

	files := func(kind string) []string { return ok(filepath.Glob(h.locks() + "/*." + kind)) }
	must(os.Chown(filepath.Join(h.locks(), theirs.Claim.ID+".booking"), os.Geteuid(), -1))
	equal(t, h.status("0").State, devices.StateYours)
	equal(t, ok(os.Stat(filepath.Join(h.locks(), later.Claim.ID+".booking"))).ModTime().After(time.Now().Add(time.Hour)), true) // never old to a cleaner
	equal(t, len(ok(s.Unlock(ctx))), 1)
	equal(t, ok(s.Unlock(ctx, "q"+later.Claim.ID[:6]))[0].Kind, devices.ClaimBooking)
	equal(t, len(files("lease"))+len(files("booking")), 0)
}

// Each round, a few requests race. Those granted then go to one of three users, or to the racers' own.
func TestNothingWithAKnownEndOverlapsABooking(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	synctest.Test(t, testBookingsUnderRaces) // a refusal takes 250 ms of its clock
}

func testBookingsUnderRaces(t *testing.T) {
	const limit = 3
	granted, refused := 0, 0
	for seed := range uint64(4) {
		d, h, base := dice{rand.New(rand.NewPCG(seed, 16))}, newHost(t, gpus(4)), time.Now()
		h.limit(fmt.Sprint("max_devices_per_user = ", limit))
		for range 6 {
			var racers sync.WaitGroup
			locks := make([]*devices.Lock, 4)
			for i := range locks {
				r, length, s := devices.Request{Count: 1 + d.IntN(2)}, time.Duration(1+d.IntN(5))*time.Hour, h.open()
				switch d.IntN(5) {
				case 0:
					r.Lease = length
				case 1:
					r.TimeLimit = length
				default:
					r.Lease, r.From = length, base.Add(time.Duration(1+d.IntN(8))*time.Hour)
				}
				racers.Go(func() {
					var err error
					if locks[i], err = s.Acquire(t.Context(), r); err != nil && !errors.Is(err, devices.ErrBusy) {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			snapshot := ok(h.open().Snapshot(t.Context()))
			checkCalendar(t, snapshot, limit)
			for _, lock := range locks {
				if lock == nil {
					refused++
				} else {
					granted++
				}
			}
			if os.Geteuid() == 0 { // all at once, as they may overlap each other
				colleague := 5000 + granted
				for _, c := range claimsIn(snapshot) {
					if c.UID == 0 {
						must(os.Chown(filepath.Join(h.locks(), c.ID+"."+string(c.Kind)), colleague, -1))
					}
				}
			}
		}
	}
	if granted < 10 || refused < 10 {
		t.Errorf("%d granted and %d refused: too few to show anything", granted, refused)
	}
}

func claimsIn(s devices.Snapshot) []devices.Claim {
	claims := slices.Clone(s.Bookings)
	for _, d := range s.Devices {
		claims = append(claims, d.Locks...)
	}
	return claims
}

func checkCalendar(t *testing.T, s devices.Snapshot, limit int) {
	end := func(c devices.Claim) time.Time { return cmp.Or(c.Expires.Or(time.Time{}), c.Ends) }
	for _, a := range claimsIn(s) {
		atItsStart := map[string]bool{}
		for _, b := range claimsIn(s) {
			sameDevice := slices.ContainsFunc(a.Devices, func(id string) bool { return slices.Contains(b.Devices, id) })
			excludes := a.Kind == devices.ClaimBooking && a.ID != b.ID && (b.Kind == devices.ClaimBooking || a.UID != b.UID)
			if excludes && sameDevice && a.Since.Before(end(b)) && b.Since.Before(end(a)) {
				t.Errorf("%+v overlaps %+v", a, b)
			}
			for _, id := range b.Devices {
				if a.UID == b.UID && !b.Since.After(a.Since) && end(b).After(a.Since) {
					atItsStart[id] = true
				}
			}
		}
		if len(atItsStart) > limit {
			t.Errorf("at the start of %+v its user has %v", a, atItsStart)
		}
	}
}
