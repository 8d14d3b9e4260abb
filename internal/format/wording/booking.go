package wording

import (
	"slices"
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

// Start says when a waiter's turn should come: "starts by 11:24", or "starts about 11:24".
func Start(w *devices.Waiter, now time.Time) string {
	if w.StartIsLikely {
		return "starts about " + units.Clock(w.EstimatedStart, now)
	}
	return "starts by " + units.Clock(w.EstimatedStart, now)
}
