package screen

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestOnlyABookingWithinADayTakesRoomInItsDevicesRow(t *testing.T) {
	s := screentest.Idle(2, 0)
	for ahead, want := range map[time.Duration]bool{time.Hour: true, 25 * time.Hour: false} {
		start := s.Time.Add(ahead)
		s.Bookings = []devices.Claim{{
			Kind: devices.ClaimBooking, User: "userz", Devices: []string{s.Devices[1].ID}, Since: start, Expires: devices.Known(start.Add(time.Hour)),
		}}
		brief, long, other := fmt.Sprint(Brief(&s.Devices[1], &s)), fmt.Sprint(Explain(&s.Devices[1], &s)), fmt.Sprint(Brief(&s.Devices[2], &s))
		if strings.Contains(brief, "booked") != want || strings.Contains(long, "booked by userz from") != want || strings.Contains(other, "booked") {
			t.Errorf("%v ahead: %s, %s, %s", ahead, brief, long, other)
		}
	}
}
