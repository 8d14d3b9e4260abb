package lockfile

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/host/account"
)

const (
	// MaxAhead is how far ahead a booking can start. With its length it stays under the 30 days
	// after which cleaners of /var/tmp take a file.
	MaxAhead = 14 * 24 * time.Hour
	// blockedRetry is how soon to try again to publish a lease that another's is in the way of.
	blockedRetry = 5 * time.Second
)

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
		e.Kind, e.Since, e.Booked = Lease, e.Starts, true
	}
}

// GrantBooking is [Handle.Grant] for a booking. The file is dated at the booking's end, so that no
// cleaner finds it old before then.
func (h *Handle) GrantBooking() error {
	end := time.Unix(0, h.Expires)
	if err := errors.Join(os.Chtimes(h.path(), end, end), h.Grant(), h.file.Sync()); err != nil {
		return h.dir.fail(err)
	}
	return nil
}

// StartBookings replaces each of the caller's bookings whose time has come by a real lease, which
// older releases see too. It returns when to call it again, which is zero if no booking is left.
func (d *Dir) StartBookings() (next time.Time, err error) {
	entries, err := d.Scan(Lease, Booking)
	callAgain := func(at time.Time) {
		if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	for _, e := range entries {
		switch {
		case e.UID != os.Geteuid() || !e.Granted:
		case e.Kind == Booking:
			callAgain(time.Unix(0, e.Starts))
		case e.Booked && leasedToAnother(e, entries):
			callAgain(time.Now().Add(blockedRetry))
		case e.Booked:
			started, startErr := d.start(e)
			if err = errors.Join(err, startErr); !started {
				callAgain(time.Now().Add(blockedRetry))
			}
		}
	}
	return next, err
}

// start publishes the lease of a booking, under the same short id.
func (d *Dir) start(booked Entry) (bool, error) {
	record := booked.Record
	record.Expires = booked.Until.UnixNano()
	lease, err := d.PublishAfter(record, booked.ID)
	if err != nil {
		return false, err
	}
	started := false
	claims, err := d.Scan(Hold, Lease)
	if err == nil && !leasedToAnother(booked, claims) {
		if err = lease.Grant(); err == nil {
			started, err = d.remove(booked) // false if it was cancelled or started meanwhile
		}
	}
	if !started {
		return false, errors.Join(err, lease.Release())
	}
	if job, found := anothers(Hold, booked, claims); found {
		err = d.Tell(booked.UID, fmt.Sprintf("your booking of %s has started, but %s's process %d still has %s; a job with --wait starts there when that ends",
			strings.Join(booked.Names, ","), account.Name(job.UID), job.PID, strings.Join(job.Names, ",")))
	}
	return true, errors.Join(err, lease.Close())
}

// leasedToAnother reports whether an older release, which knows no bookings, has leased one of the
// devices or a part of it. A second lease would keep both users from it.
func leasedToAnother(booked Entry, entries []Entry) bool {
	_, found := anothers(Lease, booked, entries)
	return found
}

// anothers returns another user's claim of that kind on one of the booked devices.
func anothers(kind Kind, booked Entry, entries []Entry) (Entry, bool) {
	for _, other := range entries {
		if other.Kind == kind && other.UID != booked.UID && booked.overlaps(other.Record) {
			return other, true
		}
	}
	return Entry{}, false
}

// overlaps reports whether two records name one device, or a GPU and a part of it.
func (r Record) overlaps(other Record) bool {
	related := func(a, b string) bool { return strings.HasPrefix(a, b+"/") || strings.HasPrefix(b, a+"/") }
	for i, key := range r.Devices {
		isPart := func(name string) bool { return related(name, r.Name(i)) }
		if slices.Contains(other.Devices, key) || slices.ContainsFunc(other.Names, isPart) {
			return true
		}
	}
	return false
}
