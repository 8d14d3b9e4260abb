package wording

import (
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// soon is how near a booking must be to take room in a device's row.
const soon = 24 * time.Hour

// BookingsOf returns the bookings of a device, the earliest first.
func BookingsOf(d *devices.Status, s *devices.Snapshot) (bookings []*devices.Claim) {
	for i := range s.Bookings {
		if slices.Contains(s.Bookings[i].Devices, d.ID) {
			bookings = append(bookings, &s.Bookings[i])
		}
	}
	return bookings
}

// BookedSoon returns the device's next booking if that starts within a day, or nil.
func BookedSoon(d *devices.Status, s *devices.Snapshot) *devices.Claim {
	if bookings := BookingsOf(d, s); len(bookings) > 0 && bookings[0].Since.Sub(s.Time) <= soon {
		return bookings[0]
	}
	return nil
}

// Outlook says when a waiter's turn should come, and what decides that: "starts by 11:24 (in 2h), has priority".
func (style Style) Outlook(w *devices.Waiter, now time.Time) string {
	var parts []string
	if at := w.EstimatedStart; !at.IsZero() {
		starts := "starts by "
		if w.StartIsLikely {
			starts = "starts about "
		}
		parts = append(parts, starts+style.at(at, now, " (in %s)"))
	}
	if w.HeldBack != "" {
		parts = append(parts, w.HeldBack)
	}
	if w.Priority && w.PriorityUntil.IsZero() {
		parts = append(parts, "has priority")
	} else if w.Priority {
		parts = append(parts, "has priority until "+units.Clock(w.PriorityUntil, now))
	}
	return strings.Join(parts, ", ")
}
