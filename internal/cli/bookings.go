package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
)

// startFlag prints with its time zone, so that it means the same moment on another host.
type startFlag struct{ start *time.Time }

func (startFlag) Type() string { return "time" }

func (f startFlag) String() string {
	if f.start.IsZero() {
		return ""
	}
	return f.start.Format(time.RFC3339Nano)
}

func (f startFlag) Set(typed string) (err error) {
	*f.start, err = units.ParseStart(typed, time.Now())
	return err
}

// bookingNamed returns the short id of the user's booking of exactly these devices, or "" if none
// of their bookings has any of them. It never guesses between bookings.
func bookingNamed(ctx context.Context, system *devices.System, names []string) (string, error) {
	found, err := system.Find(ctx, names...)
	if err != nil {
		return "", err
	}
	s, err := system.Look(ctx, devices.View{})
	var choices []string
	id := ""
	for _, b := range s.Bookings {
		named := slices.DeleteFunc(slices.Clone(found), func(d devices.Status) bool { return !slices.Contains(b.Devices, d.ID) })
		if b.User != s.User || len(named) == 0 {
			continue
		}
		choices = append(choices, lockfile.ShortID(b.ID)+" for "+strings.Join(b.Devices, ",")+" "+wording.Words(&b).Period(s.Time))
		if len(named) == len(b.Devices) {
			id = lockfile.ShortID(b.ID)
		}
	}
	if len(choices) > 1 || len(choices) == 1 && id == "" {
		return "", usagef("you have no lease there; to cancel a booking, give its id: %s", strings.Join(choices, ", or "))
	}
	return id, err
}

// bookingHint tells a user who has a booking how to cancel it, or returns "".
func bookingHint(ctx context.Context, system *devices.System) string {
	s, _ := system.Look(ctx, devices.View{}) // only the hint is at stake
	if i := slices.IndexFunc(s.Bookings, func(b devices.Claim) bool { return b.User == s.User }); i >= 0 {
		return "; to cancel your booking, name it: devtop unlock " + lockfile.ShortID(s.Bookings[i].ID)
	}
	return ""
}
