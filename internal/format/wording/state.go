package wording

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Style says whom the words of a command are for.
type Style int

// The styles.
const (
	// ForScripts has the words of JSON, such as hold and lease.
	ForScripts Style = iota
	ForPeople
	// Narrow is ForPeople without the details that a narrow terminal has no room for.
	Narrow
)

// Kind names a kind of claim.
func (style Style) Kind(kind devices.ClaimKind) string {
	switch {
	case style == ForScripts:
	case kind == devices.ClaimHold:
		return "running"
	case kind == devices.ClaimLease:
		return "locked"
	case kind == devices.ClaimBooking:
		return "booked"
	}
	return string(kind)
}

// at gives a time, and where there is room how far off it is: "16:00 (2h10m left)".
func (style Style) at(t, now time.Time, format string) string {
	if style == Narrow {
		return units.Clock(t, now)
	}
	return units.Clock(t, now) + fmt.Sprintf(format, units.Span(t.Sub(now)))
}

// Until says what ends a lock, or when it should end if that is sooner. It is empty if only the end of its process does.
func (style Style) Until(c *devices.Claim, now time.Time) string {
	switch end := c.Expires.Or(c.Ends); {
	case !c.EstimatedEnd.IsZero() && (c.Ends.IsZero() || c.EstimatedEnd.Before(c.Ends)):
		return "about " + style.at(c.EstimatedEnd, now, " (%s left)")
	case !end.IsZero():
		return style.at(end, now, " (%s left)")
	}
	return ""
}

// State says in full what state a device is in: "in use by userb (19.5G), no lock, 1 waiting".
func (style Style) State(d *devices.Status, s *devices.Snapshot) string {
	parts := []string{style.reason(d, s)}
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

// reason is the device's own, with its locks in everyday words for people.
func (style Style) reason(d *devices.Status, s *devices.Snapshot) string {
	switch {
	case style == ForScripts || len(d.Locks) == 0:
	case d.State == devices.StateUnwell:
		return strings.TrimSuffix(string(d.Health)+": "+d.HealthNote, ": ") + "; " + style.locks(d.Locks, s)
	case d.State == devices.StateLocked, d.State == devices.StateYours:
		return style.locks(d.Locks, s)
	}
	return cmp.Or(d.Reason, string(d.State))
}

// locks says who has a device. It sums several up, since devtop queue has the rest.
func (style Style) locks(locks []devices.Claim, s *devices.Snapshot) string {
	var shared uint64
	var users []string
	for i := range locks {
		shared, users = shared+locks[i].ShareBytes, append(users, Who(locks[i].User, s.User))
	}
	slices.Sort(users)
	who, c := strings.Join(slices.Compact(users), ", "), &locks[0]
	if len(locks) > 1 && shared > 0 {
		return fmt.Sprintf("%d shares, %s in all: %s", len(locks), units.Size(shared), who)
	}
	words := "locked by " + who
	if c.Kind == devices.ClaimHold && c.Command != "" {
		words += " for " + c.Command
	}
	if shared > 0 {
		words = units.Size(shared) + " " + words
	}
	if until := style.Until(c, s.Time); until != "" {
		words += " until " + until
	}
	if c.Note != "" {
		words += ": " + c.Note
	}
	return words
}

// Who returns a user's name, or "you".
func Who(user, viewer string) string {
	if user == viewer {
		return "you"
	}
	return user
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
