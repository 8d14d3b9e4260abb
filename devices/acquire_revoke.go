package devices

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/naming"
)

// Revocation says which of other users' locks root ends, and why.
type Revocation struct {
	// Names holds devices and ids as [System.Unlock] reads them. None means all leases.
	Names []string
	// User, a login name or a uid, spares everyone else's locks.
	User string
	// Note (1 KiB at most) is the reason that the owners are given.
	Note string
}

// Revoke is [System.Unlock] for everyone's locks, and only root may call it. The owner's next devtop
// command tells them who ended what, and why.
func (s *System) Revoke(ctx context.Context, r Revocation) ([]Claim, error) {
	uid, found := account.UID(r.User)
	switch _, err := (Request{Note: r.Note}).checked(); {
	case s.uid != 0:
		return nil, classified{os.ErrPermission, "only root can end other users' leases"}
	case err != nil:
		return nil, err
	case r.User != "" && !found:
		return nil, invalid("there is no user %q", r.User)
	}
	if r.User == "" {
		uid = lockfile.Everyone
	}
	var untold error
	ended, err := s.unlock(ctx, r.Names, unlocker{
		owner: uid,
		// The notice comes first, so that the owner's keeper has it when the lock goes.
		announce: func(v *machineState, e lockfile.Entry, slots []int) {
			c := v.claim(e)
			c.Devices = slices.DeleteFunc(c.Devices, func(id string) bool { return slots != nil && !isSubset(v.slotsCalled([]string{id}), slots) })
			message := withNote(fmt.Sprintf("%s ended your %s on %s", s.actor(), c.Kind, naming.FormatList(c.Devices)), r.Note)
			if e.UID == s.uid || e.SimulatedUser != "" {
				return
			}
			if err := s.locks.Tell(e.UID, message); err != nil {
				untold = fmt.Errorf("%s could not be told: %w", c.User, err)
			}
		},
	})
	return ended, cmp.Or(err, untold)
}

// actor names who is making a change, also under sudo.
func (s *System) actor() string {
	if person := s.env["SUDO_USER"]; s.uid == 0 && person != "" {
		return person
	}
	return account.Name(s.uid)
}
