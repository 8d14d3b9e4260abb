package devices

import (
	"cmp"
	"math"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// applyLocks scans the lock directory and puts its claims and waiters on the devices.
func (s *System) applyLocks(v *machineState) (err error) {
	if v.readings.choosing {
		v.front, err = s.locks.ScanFront()
	} else {
		v.front.Entries, err = s.locks.Scan(lockfile.Hold, lockfile.Lease, lockfile.Wait, lockfile.Booking)
	}
	if err != nil {
		return err
	}
	entries := append(s.withoutOverruled(v, slices.Clone(v.front.Entries)), s.simulatedLocks()...)
	slices.SortFunc(entries, func(a, b lockfile.Entry) int { return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.ID, b.ID)) })
	for slot := range v.Devices {
		v.Devices[slot].Locks = []Claim{}
	}
	v.records, v.machine.Served = make(map[string]lockfile.Entry, len(entries)), map[int]int64{}
	waiters := map[string]Waiter{}
	for _, e := range entries {
		switch v.records[e.ID] = e; {
		case e.Kind != lockfile.Wait:
			v.addClaim(v.claim(e), e.Granted)
			if e.Granted {
				v.showClaim(v.claims[e.ID])
			}
		case e.Granted:
			v.machine.Served[e.UID] = e.Served.UnixNano()
		default:
			waiters[e.ID] = v.waiterOf(e)
			want := v.wantOf(waiters[e.ID])
			want.TimeLimit, want.LikelyLength = int64(e.TimeLimit), int64(e.Likely)
			v.wants = append(v.wants, want)
		}
	}
	slices.SortStableFunc(v.Bookings, func(a, b Claim) int { return a.Since.Compare(b.Since) })
	v.listWaiters(waiters)
	return nil
}

// addClaim tells the queue of a hold, a lease or a booking.
func (v *machineState) addClaim(c Claim, granted bool) {
	v.claims[c.ID] = c
	v.machine.Add(v.queueClaim(c, granted), c.Kind == ClaimBooking)
}

// showClaim puts a granted claim into the snapshot. A lock on a GPU shows on its MIG instances too.
func (v *machineState) showClaim(c Claim) {
	if c.Kind == ClaimBooking {
		v.Bookings = append(v.Bookings, c)
		return
	}
	slots := v.slotsCalled(c.Devices)
	for slot, info := range v.machine.Slots {
		if slices.Contains(slots, slot) || slices.Contains(slots, info.Parent) {
			v.Devices[slot].Locks = append(v.Devices[slot].Locks, c)
		}
	}
}

// listWaiters lists the waiters, given by id, in the order in which they will be served.
func (v *machineState) listWaiters(waiters map[string]Waiter) {
	wants := v.machine.ServingOrder(v.wants)
	starts := make([]int64, len(wants))
	if !v.readings.choosing {
		starts = v.machine.EstimateStarts(wants, v.Time.UnixNano(), v.maxDevicesOf)
	}
	for i, w := range wants {
		waiter := waiters[w.ID]
		if starts[i] != 0 {
			waiter.EstimatedStart = time.Unix(0, starts[i]).UTC()
			waiter.StartIsLikely = slices.ContainsFunc(v.machine.Claims, func(c queue.Claim) bool { return c.Likely == starts[i] })
		}
		v.Waiters = append(v.Waiters, waiter)
		for _, slot := range w.Slots {
			v.Devices[slot].Waiting++
		}
	}
}

func (v *machineState) waiterOf(e lockfile.Entry) Waiter {
	w := Waiter{
		Claim: v.claim(e), Count: e.Count, Named: e.Named, OnlyFree: e.OnlyFree, MinFreeBytes: uint64(e.MinFree),
		Behind: max(e.Behind, 0), HeldBack: e.HeldBack,
	}
	// A waiter that does not know of its priority would give way to those who give way to it.
	if user := v.site.Of(e.UID, v.Time); e.Priority && user.Priority {
		w.Priority, w.PriorityUntil = true, user.Until.UTC()
	}
	for _, key := range e.Expects {
		if slot := v.slotOf(key, ""); slot >= 0 {
			w.Expects = append(w.Expects, v.Devices[slot].ID)
		}
	}
	return w
}

// lockSimulator is a simulated back end that also makes up other users' locks and requests.
type lockSimulator interface{ SimulateLocks() []lockfile.Entry }

func (s *System) simulatedLocks() (entries []lockfile.Entry) {
	for _, d := range s.pool.drivers {
		if simulator, ok := d.backend.(lockSimulator); ok && s.simulated {
			entries = append(entries, simulator.SimulateLocks()...)
		}
	}
	return entries
}

// slotsCalled returns the slots with those IDs, each once.
func (v *machineState) slotsCalled(ids []string) (slots []int) {
	for _, id := range ids {
		if slot, found := v.slotsByID[id]; found && !slices.Contains(slots, slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (v *machineState) queueClaim(c Claim, granted bool) queue.Claim {
	queued := queue.Claim{
		ID: c.ID, UID: c.UID, Lease: c.Kind != ClaimHold, Granted: granted,
		Slots: v.slotsCalled(c.Devices), Share: c.ShareBytes, Since: c.Since.UnixNano(),
	}
	if ends := c.Expires.Or(c.Ends); !ends.IsZero() {
		queued.Ends = ends.UnixNano()
	}
	if !c.EstimatedEnd.IsZero() {
		queued.Likely = c.EstimatedEnd.UnixNano()
	}
	return queued
}

func (v *machineState) wantOf(w Waiter) queue.Want {
	return queue.Want{
		ID: w.ID, UID: w.UID, Ticket: w.Since.UnixNano(), Slots: v.slotsCalled(w.Devices), Expects: v.slotsCalled(w.Expects),
		Count: max(w.Count, 1), Named: w.Named, Lease: w.Kind == ClaimLease, Share: w.ShareBytes, MinFree: w.MinFreeBytes,
		OnlyFree: w.OnlyFree, Priority: w.Priority,
	}
}

// claim describes a record, with its devices under their present names.
func (v *machineState) claim(e lockfile.Entry) Claim {
	c := Claim{
		ID: e.ID, Kind: ClaimHold, User: e.SimulatedUser, UID: e.UID, Note: e.Note, Since: time.Unix(0, cmp.Or(e.Starts, e.Since)).UTC(),
		ShareBytes: uint64(e.Share), PID: e.PID, Command: e.Command, Devices: make([]string, len(e.Devices)),
		Ends: e.Ends().UTC(), EstimatedEnd: e.EstimatedEnd.UTC(),
	}
	if c.User == "" {
		c.User = account.Name(e.UID)
	}
	if e.Kind == lockfile.Lease || e.Kind == lockfile.Wait && e.ForLease {
		c.Kind, c.Expires = ClaimLease, KnownIf(e.Until.UTC(), e.Kind == lockfile.Lease)
	} else if e.Kind == lockfile.Booking {
		c.Kind, c.Expires = ClaimBooking, Known(e.Until.UTC())
	}
	if e.FirstSince != 0 {
		c.FirstSince = time.Unix(0, e.FirstSince).UTC()
	}
	for i, key := range e.Devices {
		c.Devices[i] = key
		if slot := v.slotOf(key, e.Name(i)); slot >= 0 {
			c.Devices[i] = v.Devices[slot].ID
		}
	}
	return c
}

// holders returns the claims that keep the slot from a claim like c.
func (v *machineState) holders(c queue.Claim, slot int) []Claim {
	return v.claimsOf(v.machine.Conflicts(c, slot))
}

func (v *machineState) claimsOf(queued []queue.Claim) (claims []Claim) {
	for _, c := range queued {
		claims = append(claims, v.claims[c.ID])
	}
	return claims
}

// record names the slots in a new lock record.
func (v *machineState) record(kind lockfile.Kind, slots []int, r Request) lockfile.Record {
	record := lockfile.Record{
		Kind: kind, Share: int64(min(r.Share, math.MaxInt64)), Since: time.Now().UnixNano(),
		SlurmJob: v.SlurmJob, PID: r.PID, Note: r.Note, Command: r.Command, TimeLimit: r.TimeLimit, Adopted: r.adopts && r.Lease == 0,
	}
	if kind == lockfile.Wait {
		record.PID = cmp.Or(r.PID, os.Getpid()) // a lease has no process, but its waiter has
	}
	if birth, running := procinfo.Running(record.PID); running {
		record.Birth, record.Namespace = birth, procinfo.Namespace()
	}
	for _, slot := range slots {
		record.Devices, record.Names = append(record.Devices, v.Devices[slot].Key), append(record.Names, v.Devices[slot].ID)
	}
	return record
}
