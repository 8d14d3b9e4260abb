package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
)

// Unlock implements [machine.Service].
func (m *Machine) Unlock(ctx context.Context, r machine.UnlockRequest) ([]string, error) {
	m.ShowNotices()
	ended, err := m.unlock(ctx, &r)
	switch {
	case len(ended) > 0:
		return []string{wording.Unlocked(ended)}, err
	case err != nil:
	case r.User != "":
		m.Warn(r.User + " has no such lease")
	case len(r.Names) == 0:
		m.Warn("there is no lease to end" + m.bookingHint(ctx))
	default:
		err = m.whyNotUnlocked(ctx, r.Names)
	}
	return nil, err
}

func (m *Machine) unlock(ctx context.Context, r *machine.UnlockRequest) ([]devices.Claim, error) {
	system := m.System()
	if r.PID != 0 {
		holds, err := m.holders(ctx, func(_ string, c devices.Claim) bool { return c.Kind == devices.ClaimHold && c.PID == r.PID })
		if len(holds) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("process %d holds no device; see devtop queue", r.PID))
		}
		for _, hold := range holds {
			r.Names = append(r.Names, lockfile.ShortID(hold.ID))
		}
	}
	if r.Force {
		return system.Revoke(ctx, r.Revocation)
	}
	if !r.All && len(r.Names) == 0 {
		if err := m.requireOneLease(ctx); err != nil {
			return nil, err
		}
	}
	ended, err := system.Unlock(ctx, r.Names...)
	if err != nil || len(ended) > 0 || len(r.Names) == 0 {
		return ended, err
	}
	booking, err := m.bookingNamed(ctx, r.Names)
	if booking == "" {
		return nil, err
	}
	return system.Unlock(ctx, booking)
}

func (m *Machine) holders(ctx context.Context, wanted func(user string, c devices.Claim) bool) ([]devices.Claim, error) {
	s, err := m.System().Look(ctx, devices.View{})
	return slices.DeleteFunc(machine.Holders(s), func(c devices.Claim) bool { return !wanted(s.User, c) }), err
}

func (m *Machine) requireOneLease(ctx context.Context) error {
	leases, err := m.holders(ctx, func(user string, c devices.Claim) bool { return c.Kind == devices.ClaimLease && c.User == user })
	if len(leases) <= 1 {
		return err
	}
	var names []string
	for _, lease := range leases {
		names = append(names, naming.FormatList(lease.Devices))
	}
	return machine.Invalidf("you have leases on %s: name one, or give --all", strings.Join(names, " and "))
}

// whyNotUnlocked fails if a device stays locked. One that was not locked is as the user wants it.
func (m *Machine) whyNotUnlocked(ctx context.Context, names []string) error {
	found, err := m.System().Find(ctx, names...)
	errs := []error{err}
	for _, d := range found {
		if len(d.Locks) == 0 {
			m.Warn(d.ID + " was not locked")
		} else if c := d.Locks[0]; c.Kind == devices.ClaimHold {
			hint := ""
			if len(c.Devices) > 1 && c.UID == os.Geteuid() {
				hint = "; if lock --pid took that hold, name all of " + naming.FormatList(c.Devices)
			}
			errs = append(errs, fmt.Errorf("%s is held by %s's process %d, and is freed when that ends%s", d.ID, c.User, c.PID, hint))
		} else {
			errs = append(errs, fmt.Errorf("%s is leased to %s; only they can end that, or root with --force", d.ID, c.User))
		}
	}
	return errors.Join(errs...)
}

// bookingNamed returns the short id of the user's booking of exactly these devices, or "" if none
// of their bookings has any of them. It never guesses between bookings.
func (m *Machine) bookingNamed(ctx context.Context, names []string) (string, error) {
	found, err := m.System().Find(ctx, names...)
	if err != nil {
		return "", err
	}
	s, err := m.System().Look(ctx, devices.View{})
	var choices []string
	id := ""
	for _, b := range s.Bookings {
		named := slices.DeleteFunc(slices.Clone(found), func(d devices.Status) bool { return !slices.Contains(b.Devices, d.ID) })
		if b.User != s.User || len(named) == 0 {
			continue
		}
		choices = append(choices, lockfile.ShortID(b.ID)+" for "+naming.FormatList(b.Devices)+" "+wording.Words(&b).Period(s.Time))
		if len(named) == len(b.Devices) {
			id = lockfile.ShortID(b.ID)
		}
	}
	if len(choices) > 1 || len(choices) == 1 && id == "" {
		return "", machine.Invalidf("you have no lease there; to cancel a booking, give its id: %s", strings.Join(choices, ", or "))
	}
	return id, err
}

// bookingHint tells a user who has a booking how to cancel it, or returns "".
func (m *Machine) bookingHint(ctx context.Context) string {
	s, _ := m.System().Look(ctx, devices.View{}) // only the hint is at stake
	if i := slices.IndexFunc(s.Bookings, func(b devices.Claim) bool { return b.User == s.User }); i >= 0 {
		return "; to cancel your booking, name it: devtop unlock " + lockfile.ShortID(s.Bookings[i].ID)
	}
	return ""
}
