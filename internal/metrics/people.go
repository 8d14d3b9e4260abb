package metrics

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/usage"
)

func collectLocks(s scope, d devices.Status) {
	if d.Locks == nil || d.Device().IsCPU() {
		return
	}
	s.gauge("device_locks", "Holds and leases on the device.", float64(len(d.Locks)))
	s.gauge("device_waiters", "Waiting requests that would take the device.", float64(d.Waiting))
	for _, m := range []devices.Mismatch{devices.MismatchIdle, devices.MismatchUnlocked, devices.MismatchIntruder} {
		s.with("mismatch", string(m)).flag("device_mismatch", "1 if the device's locks and its use disagree in this way.", d.Mismatch == m)
	}

	// Like locks share a series, since a label with each lock's ID would make a new one for every job.
	type likeness struct{ kind, user, note string }
	groups := map[likeness][]devices.Claim{}
	for _, claim := range d.Locks {
		like := likeness{text.Clean(string(claim.Kind)), text.Clean(claim.User), text.Clean(claim.Note)}
		groups[like] = append(groups[like], claim)
	}
	for like, claims := range groups {
		since, shares := claims[0].Since, uint64(0)
		var expiry devices.Reading[float64]
		for _, claim := range claims {
			if shares += claim.ShareBytes; claim.Since.Before(since) {
				since = claim.Since
			}
			if at, ok := claim.Expires.Get(); ok {
				expiry = devices.Known(max(expiry.Or(0), float64(at.Unix())))
			}
		}
		lock := s.with("kind", like.kind).with("user", like.user).with("note", like.note)
		lock.gauge("lock_claims", "Locks of this kind, user and note.", float64(len(claims)))
		lock.gauge("lock_start_timestamp_seconds", "When the oldest of them was taken.", float64(since.Unix()))
		lock.reading("lock_expiry_timestamp_seconds", "When the last of these leases ends.", expiry)
		lock.reading("lock_share_bytes", "Memory that they claim, if they are shares.", devices.KnownIf(float64(shares), shares > 0))
	}
}

func collectUsers(s scope, d *devices.Status) {
	for _, u := range usage.UsersOfDevice(d) {
		user := s.with("user", u.User)
		user.gauge("user_processes", "The user's processes on the device.", float64(u.Processes))
		user.reading("user_memory_bytes", "Device memory that the user's processes hold.", size(u.Memory))
		user.reading("user_utilization_ratio", "The summed utilisation of the user's processes.", ratio(u.Load))
	}
}
