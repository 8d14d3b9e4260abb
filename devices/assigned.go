package devices

import (
	"context"
	"errors"
	"slices"

	"github.com/devtop/devtop/internal/claim/queue"
)

// Assigned returns the user's standing choice, without locking: their leases, else their saved
// default, else no devices. A default that cannot be had even by name gives way to a free device,
// except that an inherited mask which hides it is left as it is.
func (s *System) Assigned(ctx context.Context) (Choice, error) {
	v, _, err := s.readFor(ctx, Request{})
	if err == nil {
		v, err = s.withClaimedAPIs(ctx, v, query{})
	}
	if err != nil {
		return Choice{}, err
	}
	if err := errors.Join(v.selectionErr, v.locksErr); err != nil {
		return Choice{}, err
	}
	var leased []int
	for slot := range v.Devices {
		if v.machine.Leased(v.uid, slot) && v.byName(slot).eligible() && !v.split(slot) {
			leased = append(leased, slot)
		}
	}
	slot := slices.IndexFunc(v.Devices, func(d Status) bool { return d.Default })
	switch {
	case len(leased) > 0:
		return s.choice(v, leased), nil
	case slot < 0:
		return Choice{}, nil
	case v.Devices[slot].HiddenBy != "":
		return Choice{Warnings: []string{"your default " + v.Devices[slot].ID + " is hidden by " + v.Devices[slot].HiddenBy + ", which stays as it is"}}, nil
	case !v.byName(slot).eligible() || len(v.machine.Conflicts(queue.Claim{UID: v.uid, Lease: true}, slot)) > 0:
		return s.Choose(ctx, Request{})
	}
	c := s.choice(v, []int{slot})
	if d := v.Devices[slot]; d.State == StateInUse || d.State == StateUnwell {
		c.Warnings = []string{"your default " + d.ID + " is " + d.Reason}
	}
	return c, nil
}
