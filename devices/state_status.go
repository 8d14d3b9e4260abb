package devices

import (
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
)

const (
	hiddenBy = "hidden by "
	// startingTime is how long a new lock is not called idle, since its job is still starting.
	startingTime = time.Minute
)

// setState says whether the user could start a job on the slot, and if not, why.
func (v *machineState) setState(slot int) {
	d := &v.Devices[slot]
	c := &candidate{machineState: v, slot: slot, device: d, want: queue.Want{UID: v.uid, Count: 1}}
	if len(d.Locks) > 0 {
		// The list leaves out claims that are not granted yet, and those on a GPU's MIG instances.
		c.inTheWay = slices.DeleteFunc(v.holders(queue.Claim{UID: v.uid}, slot), func(holder Claim) bool {
			return !slices.ContainsFunc(d.Locks, func(lock Claim) bool { return lock.ID == holder.ID })
		})
	}
	switch o := c.firstObjection(); {
	case o.lasts != noObjection:
		d.State, d.Reason = o.state, o.reason
	case d.unwell():
		d.State, d.Reason = StateUnwell, v.describeHealth(d)
	case d.ID == cpuID:
		d.State = StateHost
	case len(d.Locks) > 0:
		d.State = StateYours
		d.Reason = v.describeClaims(d.Locks)
		d.Free = v.uses[slot].state == StateFree
	case v.locksErr != nil:
		d.State, d.Reason = StateUnknown, "the locks cannot be read"
	case v.selectionErr != nil:
		d.State, d.Reason = StateUnknown, "the exclusions cannot be read"
	default:
		d.State, d.Free = StateFree, true
		if c.automatic = true; slices.Contains(automaticTypes, d.Device().Type()) && !c.eligible() {
			d.Reason = "free, but " + c.judge().reason
		}
	}
}

// describeSlots tells the queue what it needs to know of each device, with no claims yet.
func (v *machineState) describeSlots() {
	v.slotsByID, v.claims = make(map[string]int, len(v.Devices)), map[string]Claim{}
	for slot := range v.Devices {
		d := &v.Devices[slot]
		described := queue.Slot{
			Group: d.Device().Type().String(), Parent: -1,
			Memory: d.MemoryTotalBytes.Or(0), FreeMemory: d.MemoryFreeBytes.Or(0),
			InUse:      v.uses[slot].state != StateFree || d.unwell(),
			OnlyUnwell: v.uses[slot].state == StateFree && d.unwell(),
			Unread:     v.uses[slot].state == StateUnknown,
			Unusable:   d.Health == HealthLost || d.ExcludedForAll,
			OneProcess: d.exclusive() && !d.underMPS(),
		}
		if parent, found := v.slots[d.Parent]; found && d.Parent != "" {
			described.Parent, described.Group = parent, d.Key // a job gets one MIG instance
		}
		v.slotsByID[d.ID], v.machine.Slots = slot, append(v.machine.Slots, described)
	}
}

// describeHealth keeps the holders in view, since a sick device is often still at work.
func (v *machineState) describeHealth(d *Status) string {
	if len(d.Locks) == 0 {
		return d.illness()
	}
	return d.illness() + "; " + v.describeClaims(d.Locks)
}

func (v *machineState) split(slot int) bool {
	return v.Devices[slot].inMIGMode() && v.Devices[slot].Parent == "" ||
		slices.ContainsFunc(v.machine.Slots, func(part queue.Slot) bool { return part.Parent == slot })
}

func withNote(fact, note string) string {
	if note == "" {
		return fact
	}
	return fact + ": " + note
}

func (d Status) describeExclusion() string {
	if !d.ExcludedForAll {
		return withNote("excluded", d.ExclusionNote)
	}
	reason := withNote("excluded for everyone", d.ExclusionNote)
	if d.ExcludedBy != "" {
		reason += " (" + d.ExcludedBy + ", " + d.ExcludedAt.Local().Format("Jan 2") + ")"
	}
	return reason
}

// describeClaims says whose they are and until when.
func (v *machineState) describeClaims(claims []Claim) string {
	parts := make([]string, len(claims))
	for i, c := range claims {
		words := lockfile.Description{
			Holder: c.User, Command: c.Command, Note: c.Note, PID: c.PID, ShareBytes: c.ShareBytes, Expires: c.Expires.Or(time.Time{}),
			Since: c.Since, Booking: c.Kind == ClaimBooking,
		}
		if c.UID == v.uid {
			words.Holder = "you (" + c.User + ")"
		}
		parts[i] = words.Sentence(v.Time)
	}
	return strings.Join(parts, "; ")
}

// setMismatches compares each device's locks with its real use.
func (s *System) setMismatches(v *machineState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idleSince := map[string]time.Time{}
	for slot := range v.Devices {
		d := &v.Devices[slot]
		if len(d.Locks) == 0 {
			if d.Locks != nil && d.Slurm == "" && v.uses[slot].state == StateInUse && !v.split(slot) {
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
			idleSince[d.Key] = since
			if v.Time.Sub(d.Locks[0].Since) >= startingTime {
				d.Mismatch, d.IdleSince = MismatchIdle, since
			}
		case d.Health == HealthStale && !s.idleSince[d.Key].IsZero():
			idleSince[d.Key] = s.idleSince[d.Key] // unread this time, which says nothing
		}
	}
	s.idleSince = idleSince
}
