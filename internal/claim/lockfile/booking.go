package lockfile

import (
	"slices"
	"strings"
	"time"
)

// MaxAhead is how far ahead a booking can start. With its length it stays under the 30 days
// after which cleaners of /var/tmp take a file.
const MaxAhead = 14 * 24 * time.Hour

func (e Entry) fileName() string {
	if e.Booked {
		return e.ID + "." + string(Booking)
	}
	return e.Record.fileName()
}

// end returns when a lease or a booking ends whose file was last changed at that time.
func (r Record) end(kind Kind, changed time.Time) time.Time {
	start := changed.UnixNano()
	if kind == Booking {
		start = min(max(r.Starts, start), changed.Add(MaxAhead).UnixNano())
	}
	return time.Unix(0, min(r.Expires, start+int64(MaxLease)))
}

// startIfDue makes a booking a lease from its start, whether or not its owner has a process running.
func (e *Entry) startIfDue() {
	if e.Kind == Booking && e.Granted && time.Now().UnixNano() >= e.Starts {
		e.Kind, e.Since = Lease, e.Starts
		e.Booked = true
	}
}

// Overlaps reports whether two records name one device, or a GPU and a part of it.
func (r Record) Overlaps(other Record) bool {
	related := func(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }
	for i, key := range r.Devices {
		isPart := func(name string) bool { return related(name, r.Name(i)) }
		if slices.Contains(other.Devices, key) || slices.ContainsFunc(other.Names, isPart) {
			return true
		}
	}
	return false
}
