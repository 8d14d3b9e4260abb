package devices

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/units"
)

// setState says whether the user could start a job on the slot, and if not, why.
func (v *survey) setState(slot int) {
	d, use := &v.Devices[slot], v.uses[slot]
	inTheWay := slices.DeleteFunc(slices.Clone(d.Locks), func(c Claim) bool { return c.Kind == ClaimLease && c.UID == v.uid })
	switch {
	case d.unwell():
		d.State, d.Reason = StateUnwell, withNote(string(d.Health), d.HealthNote)
	case d.Excluded:
		d.State, d.Reason = StateExcluded, d.describeExclusion()
	case len(inTheWay) > 0:
		d.State, d.Reason = StateLocked, v.describeClaims(inTheWay)
	case v.masks[slot] != "":
		d.State, d.Reason = StateMasked, "hidden by "+v.masks[slot]
	case d.ID == cpuID:
		d.State = StateHost
	case v.split(slot):
		d.State, d.Reason = StateSplit, "in MIG mode: use its instances"
	case len(d.Locks) > 0:
		d.State, d.Reason, d.Free = StateYours, v.describeClaims(d.Locks), use.state == StateFree
	case use.state != StateFree:
		d.State, d.Reason = use.state, use.reason
	case v.locksErr != nil:
		d.State, d.Reason = StateUnknown, "the locks cannot be read"
	case v.selectionErr != nil:
		d.State, d.Reason = StateUnknown, "the exclusions cannot be read"
	default:
		d.State, d.Free = StateFree, true
	}
}

func (v *survey) split(slot int) bool {
	return v.Devices[slot].Labels["mig_mode"] == "enabled" && v.Devices[slot].Parent == "" ||
		slices.ContainsFunc(v.machine.Slots, func(part queue.Slot) bool { return part.Parent == slot })
}

func withNote(fact, note string) string {
	if note == "" {
		return fact
	}
	return fact + ": " + note
}

func (d Status) describeExclusion() string {
	if d.ExcludedForAll {
		return withNote("excluded for everyone", d.ExclusionNote)
	}
	return withNote("excluded", d.ExclusionNote)
}

// describeClaims says whose they are and until when.
func (v *survey) describeClaims(claims []Claim) string {
	parts := make([]string, len(claims))
	for i, c := range claims {
		share, user := "", c.User
		if c.ShareBytes > 0 {
			share = units.Size(c.ShareBytes) + " "
		}
		if c.UID == v.uid {
			user = "you (" + c.User + ")"
		}
		if expires, isLease := c.Expires.Get(); isLease {
			parts[i] = fmt.Sprintf("%sleased to %s until %s (%s left)", share, user, units.Clock(expires, v.Time), units.Span(expires.Sub(v.Time)))
		} else {
			parts[i] = fmt.Sprintf("%sheld by %s until %s ends", share, user, strings.TrimSpace(fmt.Sprintf("%s (pid %d)", c.Command, c.PID)))
		}
		parts[i] = withNote(parts[i], c.Note)
	}
	return strings.Join(parts, "; ")
}

// setMismatches compares each device's locks with its real use.
func (s *System) setMismatches(v *survey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idleSince := map[string]time.Time{}
	for slot := range v.Devices {
		d := &v.Devices[slot]
		if len(d.Locks) == 0 {
			if d.Locks != nil && v.uses[slot].state == StateInUse && !v.split(slot) {
				d.Mismatch = MismatchUnlocked
			}
			continue
		}
		d.Intruders = slices.DeleteFunc(computeUsers(d.Sample), func(user string) bool {
			return slices.ContainsFunc(d.Locks, func(c Claim) bool { return c.User == user })
		})
		switch {
		case len(d.Intruders) > 0:
			d.Mismatch = MismatchIntruder
		case d.UtilizationPercent == Known(0.0) || d.Health == HealthAsleep:
			since, seen := s.idleSince[d.Key]
			if !seen {
				since = v.Time
			}
			if locked := d.Locks[0].Since; locked.After(since) && d.Locks[0].Kind == ClaimHold {
				since = locked
			}
			d.Mismatch, d.IdleSince, idleSince[d.Key] = MismatchIdle, since, since
		case d.Health == HealthStale && !s.idleSince[d.Key].IsZero():
			idleSince[d.Key] = s.idleSince[d.Key] // unread this time, which says nothing
		}
	}
	s.idleSince = idleSince
}
