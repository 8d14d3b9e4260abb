package lease

import (
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/meter"
)

// idleWarning is what the owner was told of a device, and when.
type idleWarning struct {
	at, idleSince time.Time
	occupied      bool
}

// releaseIdle applies idle_release to a sample that was just taken.
func (r *running) releaseIdle(snapshot *devices.Snapshot) {
	if r.limits.IdleRelease <= 0 {
		return
	}
	var overdue []string
	for _, lease := range r.leases {
		overdue = append(overdue, r.warnOfIdleness(lease, snapshot)...)
	}
	keys, waiter := wanted(snapshot, overdue, r.limits.IdleRelease)
	for _, lease := range r.leases {
		names := namesOf(lease, func(key string) bool { return slices.Contains(keys, key) })
		if len(names) == 0 {
			continue
		}
		// After a failure or a renewal, the next sample tries again.
		if done, _ := r.Locks.Shrink(lease, func(i int) bool { return !slices.Contains(keys, lease.Devices[i]) }); done {
			why := "has ended, since it was idle and " + waiter + " was waiting (" + r.limits.Rule(limits.IdleRelease) + ")"
			for _, key := range keys {
				r.why[key] = why
			}
			r.tell(sentence(names, why))
		}
	}
}

// warnOfIdleness warns of the lease's devices that are near the limit. It returns the keys of those
// that are past it, hold nothing, and were warned of in good time.
func (r *running) warnOfIdleness(lease lockfile.Entry, snapshot *devices.Snapshot) (overdue []string) {
	now, ahead := snapshot.Time, warningTime(r.limits.IdleRelease)
	fresh := map[bool][]string{} // keys to warn of, by whether they are occupied
	for _, key := range lease.Devices {
		d, since := meter.Find(snapshot, key), r.meter.IdleSince(key)
		if d == nil || since.IsZero() || now.Sub(since) < r.limits.IdleRelease-ahead {
			continue
		}
		occupied := usage.Occupied(&d.Sample) || slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.Kind == devices.ClaimHold && c.UID == lease.UID })
		switch w := r.warned[key]; {
		case !w.idleSince.Equal(since) || w.occupied && !occupied:
			r.warned[key], fresh[occupied] = idleWarning{now, since, occupied}, append(fresh[occupied], key)
		case !occupied && now.Sub(since) >= r.limits.IdleRelease && now.Sub(w.at) >= ahead:
			overdue = append(overdue, key)
		}
	}
	for occupied, keys := range fresh {
		what := "has been idle for " + units.Span(now.Sub(r.meter.IdleSince(keys[0])))
		if occupied {
			what += ", and stays only because a process is on it; others can see that"
		} else {
			what += "; in " + units.Span(ahead) + " it can go to someone who waits (" + r.limits.Rule(limits.IdleRelease) + ")"
		}
		names := namesOf(lease, func(key string) bool { return slices.Contains(keys, key) })
		r.send(notify.LeaseExpiring, lease, names, what)
		r.tell(sentence(names, what))
	}
	return overdue
}

// wanted returns those of the overdue devices that the first waiter whom they would serve needs, and
// that waiter's user. It counts on other users' idle leases, or two of them would wait for each other.
func wanted(s *devices.Snapshot, overdue []string, limit time.Duration) (keys []string, user string) {
	for i := 0; i < len(s.Waiters) && len(overdue) > 0; i++ {
		w := &s.Waiters[i]
		var mine []string
		missing, others := w.Count, 0
		for j := range s.Devices {
			d := &s.Devices[j]
			isOverdue := slices.Contains(overdue, d.Key)
			othersIdle := !d.IdleSince.IsZero() && s.Time.Sub(d.IdleSince) >= limit
			switch {
			case w.UID == os.Geteuid() || !slices.Contains(w.Devices, d.ID):
			case fits(d, w, func(*devices.Claim) bool { return false }):
				missing--
			case isOverdue && fits(d, w, func(c *devices.Claim) bool { return c.UID == os.Geteuid() }):
				mine = append(mine, d.Key)
			case othersIdle && fits(d, w, func(c *devices.Claim) bool { return c.UID != os.Geteuid() }):
				others++
			}
		}
		if missing > 0 && len(mine) > 0 && len(mine)+others >= missing {
			return mine[:min(missing, len(mine))], w.User
		}
	}
	return nil, ""
}

// fits reports whether the waiter could take the device if some of its leases had ended.
func fits(d *devices.Status, w *devices.Waiter, ends func(lease *devices.Claim) bool) bool {
	healthy := d.Health == devices.HealthOK || d.Health == devices.HealthAsleep
	shared, left := false, d.MemoryTotalBytes.Or(0)
	for i := range d.Locks {
		switch c := &d.Locks[i]; {
		case c.Kind == devices.ClaimLease && (c.UID == w.UID || ends(c)):
		case c.ShareBytes == 0 || w.ShareBytes == 0:
			return false
		default:
			shared, left = true, left-min(left, c.ShareBytes)
		}
	}
	return healthy && d.Locks != nil && !d.ExcludedForAll && (shared || w.Named || !usage.Occupied(&d.Sample)) &&
		w.ShareBytes <= left && w.MinFreeBytes <= d.MemoryFreeBytes.Or(0)
}
