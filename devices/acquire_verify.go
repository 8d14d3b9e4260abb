package devices

import (
	"slices"

	"github.com/devtop/devtop/internal/claim/queue"
)

// verify is the second scan, made after publishing the claim id. Of two racing claimants the later
// publisher always sees the earlier, and this alone is what keeps them apart.
func (s *System) verify(v *survey, id string, slots []int) error {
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
	machine := queue.Machine{Slots: v.machine.Slots}
	for _, e := range entries {
		machine.Claims = append(machine.Claims, v.queueClaim(e))
	}
	own := slices.IndexFunc(machine.Claims, func(c queue.Claim) bool { return c.ID == id })
	if own < 0 || slices.ContainsFunc(slots, func(slot int) bool { return len(machine.Conflicts(machine.Claims[own], slot)) > 0 }) {
		return errCollision
	}
	return nil
}
