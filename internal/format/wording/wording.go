// Package wording has the words for states, defaults, exclusions and locks that the monitor and the commands share.
package wording

import (
	"os"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

// Default announces a new default.
func Default(d devices.Status) string { return "default is now " + d.ID }

// DefaultWarnings says why a new default will not be used just yet.
func DefaultWarnings(d devices.Status) []string {
	if d.Free || d.State == devices.StateHost || d.State == devices.StateYours {
		return nil
	}
	return []string{"it is not free now: " + d.Reason}
}

// Excluded announces an exclusion, given the device as it was before.
func Excluded(before devices.Status, forAll bool) string {
	switch {
	case forAll:
		return before.ID + " is excluded for everyone"
	case before.Default:
		return before.ID + " is excluded, and no longer your default"
	}
	return before.ID + " is excluded"
}

// ExcludedBy returns " (by usera, 2026-12-26 09:30)", or "" if that was not recorded.
func ExcludedBy(d *devices.Status) string {
	if d.ExcludedBy == "" {
		return ""
	}
	return " (by " + d.ExcludedBy + ", " + units.Date(d.ExcludedAt) + ")"
}

// Included announces the end of an exclusion, given the device as it was before.
func Included(before devices.Status, forAll bool) string {
	switch {
	case !before.Excluded:
		return before.ID + " was not excluded"
	case before.ExcludedForAll && !forAll:
		return before.ID + " is still excluded for everyone, which root can undo with include --system"
	}
	return before.ID + " is included again"
}

// Words returns a claim in the form that can word itself.
func Words(c *devices.Claim) lockfile.Description {
	return lockfile.Description{
		Holder: c.User, Command: c.Command, Note: c.Note, PID: c.PID, ShareBytes: c.ShareBytes,
		Since: c.Since, Expires: c.Expires.Or(time.Time{}), Ends: c.Ends, Booking: c.Kind == devices.ClaimBooking,
	}
}

// Locked announces a new lock.
func Locked(c devices.Claim) string { return Words(&c).Granted(c.Devices, time.Now()) }

// Unlocked announces the end of locks.
func Unlocked(ended []devices.Claim) string {
	parts := make([]string, len(ended))
	for i, c := range ended {
		whose := c.User + "'s"
		if c.UID == os.Geteuid() {
			whose = "your"
		}
		parts[i] = "ended " + whose + " " + string(c.Kind) + " on " + naming.FormatList(c.Devices)
		if c.Kind == devices.ClaimBooking {
			parts[i] = "cancelled " + whose + " booking of " + naming.FormatList(c.Devices) + " " + Words(&c).Period(time.Now())
		}
	}
	return strings.Join(parts, "; ")
}
