package devices

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

// take publishes a claim, then looks for conflicts, and withdraws it if there are any.
// The claim keeps the short id of the wait record waitID, if there was one.
func (s *System) take(ctx context.Context, a *attempt, waitID string, waited time.Duration) (*Lock, error) {
	slots, r := s.pick(ctx, a), a.request
	record := a.record(lockfile.Hold, slots, r)
	record.Waited = waited
	for i := 0; r.Share > 0 && i < len(slots); i++ {
		record.Memory = append(record.Memory, int64(a.Devices[slots[i]].MemoryTotalBytes.Or(0)))
	}
	renewed := a.ownLeases(slots)
	if r.books() {
		record.Kind = lockfile.Booking
		record.Starts = r.From.UnixNano()
		record.Expires = r.From.Add(r.Lease).UnixNano()
		renewed = nil
	} else if r.Lease > 0 {
		record.Kind, record.Expires = lockfile.Lease, record.Since+int64(r.Lease)
		for _, old := range renewed {
			record.Note = cmp.Or(record.Note, old.Note)
			record.FirstSince = min(cmp.Or(record.FirstSince, record.Since), cmp.Or(old.FirstSince, old.Since))
		}
	}
	handle, err := s.locks.PublishAfter(record, waitID)
	if err != nil {
		return nil, err
	}
	if err = s.verify(a, handle.ID, slots); err == nil {
		err = handle.Grant()
	}
	if err != nil {
		return nil, errors.Join(err, handle.Release())
	}

	entry := lockfile.Entry{Record: handle.Record, UID: s.uid, Granted: true, Until: time.Unix(0, record.Expires)}
	lock := &Lock{Choice: s.choice(a.machineState, slots), Claim: a.claim(entry), system: s}
	lock.Warnings = a.warnings(slots)
	if r.Lease == 0 {
		lock.Variables[claimVariable], lock.RunsInto = handle.ID, a.bookingsAtRisk(slots)
		s.addShareVariables(lock.Variables, a, slots)
		lock.hold(handle)
		return lock, nil
	}
	// Only leases granted before this one began are replaced, so two renewals never end each other.
	for _, old := range renewed {
		if replaced, err := s.shrink(a.machineState, old, slots); err != nil {
			lock.Warnings = append(lock.Warnings, "your earlier lease stays until it expires: "+err.Error())
		} else if change := describeRenewal(replaced, lock.Claim); change != "" {
			lock.Warnings = append(lock.Warnings, change)
		}
	}
	if err := handle.Close(); err != nil {
		return nil, settled{err}
	}
	return lock, nil
}
