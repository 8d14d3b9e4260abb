package devices

import (
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
)

// verify is the second scan, made after publishing the claim id. Of two racing claimants the later
// publisher always sees the earlier, and this alone is what keeps them apart, and within the limit.
func (s *System) verify(a *attempt, id string, slots []int) error {
	v := a.machineState
	var keys []string
	for other, d := range v.Devices {
		if v.machine.Overlaps(queue.Claim{Slots: slots}, other) {
			keys = append(keys, d.Key)
		}
	}
	entries, err := s.locks.ScanBeforeGrant(keys)
	if err != nil {
		return err
	}
	entries = s.withoutOverruled(v, entries)
	i := slices.IndexFunc(entries, func(e lockfile.Entry) bool { return e.ID == id })
	if i < 0 || slices.ContainsFunc(entries, func(e lockfile.Entry) bool { return e.ID != id && a.request.isTwin(e) }) {
		return errCollision
	}
	own, booked := v.queueClaim(v.claim(entries[i]), false), entries[i].Kind == lockfile.Booking
	own.Running = a.adopting
	now := queue.Calendar{Machine: queue.Machine{Slots: v.machine.Slots}}
	granted := now
	for _, e := range entries {
		claim := v.queueClaim(v.claim(e), e.Granted)
		if now.Add(claim, e.Kind == lockfile.Booking); e.Granted {
			granted.Add(claim, e.Kind == lockfile.Booking)
		}
	}
	for _, slot := range slots {
		if len(now.InTheWay(own, booked, slot)) > 0 || !booked && len(now.Conflicts(own, slot)) > 0 || !now.HasRoom(own, slot) {
			return errCollision
		}
	}
	// A user who is over the limit may use what they have, but a pending claim is not theirs yet.
	limit := v.Limits.MaxDevicesPerUser
	if !now.Quota(own, booked, limit).Fits(slots) && !granted.Quota(own, booked, limit).Covers(slots) {
		return errCollision
	}
	return nil
}
