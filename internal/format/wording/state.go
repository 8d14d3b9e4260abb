package wording

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// State says in full what state a device is in: "in use by userb (19.5G), no lock, 1 waiting".
func State(d *devices.Status, s *devices.Snapshot) string {
	parts := []string{cmp.Or(d.Reason, string(d.State))}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	add(d.Health == devices.HealthAsleep, "asleep")
	add(d.Excluded && d.State != devices.StateExcluded, "excluded")
	add(d.Mismatch == devices.MismatchUnlocked && d.State == devices.StateInUse, "no lock")
	add(d.Mismatch == devices.MismatchIdle, Idle(d.IdleSince, s.Time))
	add(d.Mismatch == devices.MismatchIntruder, "but used by "+strings.Join(d.Intruders, " and "))
	add(OverShare(d) != "", OverShare(d))
	add(d.Waiting > 0, strconv.Itoa(d.Waiting)+" waiting")
	add(d.Default, "default")
	if next := BookedSoon(d, s); next != nil {
		parts = append(parts, "booked by "+next.User+" "+Words(next).Period(s.Time))
	}
	return strings.Join(parts, ", ")
}

// OverShare names the users who use more of the device than their share, or returns "".
func OverShare(d *devices.Status) string {
	var users []string
	for i := range d.Locks {
		if c := &d.Locks[i]; c.OverShare && !slices.Contains(users, c.User) {
			users = append(users, c.User)
		}
	}
	if users == nil {
		return ""
	}
	return "over share: " + strings.Join(users, " and ")
}

// Idle gives a time only if the device has been watched for a while, and not just by this command.
func Idle(since, now time.Time) string {
	if since.IsZero() || now.Sub(since) < time.Second {
		return "idle"
	}
	return "idle since " + units.Since(since, now)
}

// Folder goes before a command of the user's own, and tells apart equal ones that run in different directories.
func Folder(directory string) string {
	if directory == "" || directory == "/" {
		return ""
	}
	return "[" + text.Clip(path.Base(directory), 24) + "] "
}
