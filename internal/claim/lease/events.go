package lease

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/naming"
)

// warningTime returns how long before the end of a time its owner is warned.
func warningTime(of time.Duration) time.Duration { return min(of/4, 15*time.Minute) }

func (r *running) warnOfExpiry() {
	for _, lease := range r.leases {
		if left := time.Until(lease.Until); !r.expiring[lease.Since] && left <= warningTime(lease.Until.Sub(time.Unix(0, lease.Since))) {
			r.expiring[lease.Since] = true
			names := namesOf(lease, func(string) bool { return true })
			r.send(notify.LeaseExpiring, lease, names, "ends in "+units.Span(left)+"; renew it with devtop lock "+naming.FormatList(names))
		}
	}
}

// tellOfEnds tells of the devices that are no longer leased. A renewal is no end.
func (r *running) tellOfEnds(before []lockfile.Entry) {
	for _, old := range before {
		if slices.ContainsFunc(r.leases, func(e lockfile.Entry) bool { return e.ID == old.ID }) {
			continue
		}
		what := "has ended"
		if !time.Now().Before(old.Until) {
			what = "has expired"
		} else if why := r.recentNotice(); why != "" {
			what += ": " + why
		}
		names := namesOf(old, func(key string) bool {
			if slices.ContainsFunc(r.leases, func(e lockfile.Entry) bool { return slices.Contains(e.Devices, key) }) {
				return false
			}
			what = cmp.Or(r.why[key], what)
			delete(r.why, key)
			delete(r.warned, key)
			return true
		})
		if len(names) > 0 {
			r.send(notify.LeaseEnded, old, names, what)
		}
		if !slices.ContainsFunc(r.leases, func(e lockfile.Entry) bool { return e.Since == old.Since }) {
			delete(r.expiring, old.Since)
		}
	}
}

// tellOfJobsInTheWay tells of a booking that has started while another user's job still runs there.
func (r *running) tellOfJobsInTheWay(lease lockfile.Entry, entries []lockfile.Entry) {
	for _, job := range entries {
		if lease.Booked && job.Kind == lockfile.Hold && job.Granted && job.UID != lease.UID && lease.Overlaps(job.Record) {
			r.tell(fmt.Sprintf("your booking of %s has started, but %s's process %d still has %s; a job with --wait starts there when that ends",
				naming.FormatList(lease.Names), account.Name(job.UID), job.PID, naming.FormatList(job.Names)))
			return
		}
	}
}

// recentNotice returns what root has just told the user, as it does before it ends a lease.
func (r *running) recentNotice() string {
	if notices := r.Locks.Notices(); len(notices) > 0 && time.Since(notices[len(notices)-1].Time) < 5*tickInterval {
		return notices[len(notices)-1].Message
	}
	return ""
}

func namesOf(lease lockfile.Entry, wanted func(key string) bool) (names []string) {
	for i, key := range lease.Devices {
		if wanted(key) {
			names = append(names, cmp.Or(lease.Name(i), key))
		}
	}
	return names
}

func sentence(names []string, what string) string {
	return "your lease on " + naming.FormatList(names) + " " + what
}

// describe gives the notify command the lease as `lock --json` prints it, with only the devices concerned.
func describe(kind notify.Kind, lease lockfile.Entry, names []string, what string) notify.Event {
	encoded, _ := json.Marshal(devices.Claim{ // it has nothing that cannot be encoded
		ID: lease.ID, Kind: devices.ClaimLease, User: account.Name(lease.UID), UID: lease.UID, Devices: names, Note: lease.Note,
		Since: time.Unix(0, lease.Since).UTC(), Expires: devices.Known(lease.Until.UTC()), ShareBytes: uint64(lease.Share),
	})
	return notify.Event{Kind: kind, Message: selection.Host() + ": " + sentence(names, what), JSON: encoded}
}
