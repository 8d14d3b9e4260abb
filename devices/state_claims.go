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
func (s *System) applyLocks(v *machineState) error {
	v.machine.Slots = make([]queue.Slot, len(v.Devices))
	for slot := range v.Devices {
		v.machine.Slots[slot] = v.describeSlot(slot)
	}
	if err := s.scan(v); err != nil {
		return err
	}
	entries := append(s.withoutOverruled(v, slices.Clone(v.front.Entries)), s.simulatedLocks()...)
	slices.SortFunc(entries, func(a, b lockfile.Entry) int { return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.ID, b.ID)) })
	for slot := range v.Devices {
		v.Devices[slot].Locks = []Claim{}
	}
	v.records, v.machine.Served = make(map[string]lockfile.Entry, len(entries)), map[int]int64{}
	for _, e := range entries {
		v.records[e.ID] = e
		switch {
		case e.Kind == lockfile.Wait && e.Granted:
			v.machine.Served[e.UID] = e.Served.UnixNano()
			continue
		case e.Kind == lockfile.Wait:
			v.wants = append(v.wants, v.wantOf(e))
			continue
		case e.Kind == lockfile.Booking:
			if v.bookings = append(v.bookings, v.queueClaim(e)); e.Granted {
				v.Bookings = append(v.Bookings, v.claim(e))
			}
			continue
		}
		c := v.queueClaim(e)
		v.machine.Claims = append(v.machine.Claims, c)
		if !e.Granted {
			continue
		}
		claim := v.claim(e)
		for slot, info := range v.machine.Slots {
			if slices.Contains(c.Slots, slot) || slices.Contains(c.Slots, info.Parent) {
				v.Devices[slot].Locks = append(v.Devices[slot].Locks, claim)
			}
		}
	}
	slices.SortStableFunc(v.Bookings, func(a, b Claim) int { return a.Since.Compare(b.Since) })
	v.listWaiters()
	return nil
}

func (s *System) scan(v *machineState) (err error) {
	if v.readings.frontOfQueue {
		v.front, err = s.locks.ScanFront()
	} else {
		v.front.Entries, err = s.locks.Scan(lockfile.Hold, lockfile.Lease, lockfile.Wait, lockfile.Booking)
	}
	return err
}

// listWaiters lists the waiters in the order in which they will be served.
func (v *machineState) listWaiters() {
	wants := v.machine.ServingOrder(v.wants)
	starts := make([]int64, len(wants))
	if !v.readings.frontOfQueue {
		starts = v.calendar().EstimateStarts(wants, v.Time.UnixNano(), v.maxDevicesOf)
	}
	for i, w := range wants {
		waiter := Waiter{Claim: v.claim(v.records[w.ID]), Count: w.Count, Named: w.Named, OnlyFree: w.OnlyFree, MinFreeBytes: w.MinFree}
		waiter.Behind, waiter.HeldBack = max(v.records[w.ID].Behind, 0), v.records[w.ID].HeldBack
		if waiter.Priority = w.Priority; w.Priority {
			waiter.PriorityUntil = v.site.Of(w.UID, v.Time).Until.UTC()
		}
		for _, slot := range w.Expects {
			waiter.Expects = append(waiter.Expects, v.Devices[slot].ID)
		}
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

func (v *machineState) slotsOf(r lockfile.Record) []int {
	slots := make([]int, 0, len(r.Devices))
	for i, key := range r.Devices {
		if slot := v.slotOf(key, r.Name(i)); slot >= 0 && !slices.Contains(slots, slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (v *machineState) queueClaim(e lockfile.Entry) queue.Claim {
	c := queue.Claim{
		ID: e.ID, UID: e.UID, Lease: e.Kind != lockfile.Hold, Granted: e.Granted,
		Slots: v.slotsOf(e.Record), Share: uint64(e.Share), Since: cmp.Or(e.Starts, e.Since),
	}
	if ends := cmp.Or(e.Until, e.Ends()); !ends.IsZero() {
		c.Ends = ends.UnixNano()
	}
	if !e.EstimatedEnd.IsZero() {
		c.Likely = e.EstimatedEnd.UnixNano()
	}
	return c
}

func (v *machineState) wantOf(e lockfile.Entry) queue.Want {
	return queue.Want{
		ID: e.ID, UID: e.UID, Ticket: e.Since, Slots: v.slotsOf(e.Record), Count: e.Count,
		Named: e.Named, Lease: e.ForLease, Share: uint64(e.Share), MinFree: uint64(e.MinFree),
		Expects: v.slotsOf(lockfile.Record{Devices: e.Expects}), TimeLimit: int64(e.TimeLimit), LikelyLength: int64(e.Likely), OnlyFree: e.OnlyFree,
		// A waiter that does not know of its priority would give way to those who give way to it.
		Priority: e.Priority && v.site.Of(e.UID, v.Time).Priority,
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
	if e.Kind == lockfile.Lease || e.ForLease {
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
		claim, given := v.given[c.ID]
		if !given {
			claim = v.claim(v.records[c.ID])
		}
		claims = append(claims, claim)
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

func (v *machineState) exclusiveHold() queue.Claim { return queue.Claim{UID: v.uid} }
