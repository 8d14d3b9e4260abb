package devices

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/naming"
)

// allowForOwnLocks makes a request that is made again mean what its user means. It returns a lock
// if there is nothing left to take.
func (t *acquirer) allowForOwnLocks() *Lock {
	switch {
	case t.request.books():
	case t.request.Lease > 0 && t.request.Whole:
	case t.request.Lease > 0:
		t.request.Share = cmp.Or(t.request.Share, t.renewedShare())
	case t.request.adopts:
		return t.leaveOutHeldDevices()
	}
	return nil
}

// renewedShare returns the share that the request keeps because it only renews shares of that size, or 0.
func (t *acquirer) renewedShare() uint64 {
	v, leases := t.state, t.state.ownLeases(t.named)
	leased := 0
	for slot := range v.Devices {
		if (t.named == nil || slices.Contains(t.named, slot)) && v.machine.Leased(v.uid, slot) {
			leased++
		}
	}
	// A lease on a GPU covers its MIG instances, but a lease on one of those does not renew it.
	if len(leases) == 0 || leased < cmp.Or(t.request.Count, len(t.named), 1) || slices.ContainsFunc(leases, func(e lockfile.Entry) bool { return e.Share != leases[0].Share }) {
		return 0
	}
	return uint64(leases[0].Share)
}

func (r Request) isHoldOfProcess(e lockfile.Entry) bool {
	return e.Kind == lockfile.Hold && e.UID == os.Geteuid() && e.PID == r.PID && (e.Birth == 0 || e.Namespace == procinfo.Namespace())
}

// isTwin reports whether e is a hold that another request has taken meanwhile for the same process.
func (r Request) isTwin(e lockfile.Entry) bool {
	return r.adopts && r.Lease == 0 && r.isHoldOfProcess(e) && !slices.Contains(r.heldBefore, e.ID)
}

func (t *acquirer) hasTwin() bool {
	return slices.ContainsFunc(t.state.machine.Claims, func(c queue.Claim) bool { return c.Granted && t.request.isTwin(t.state.records[c.ID]) })
}

// leaveOutHeldDevices reduces the request to what its process does not hold yet. If that is
// nothing, it returns the hold that the process has.
func (t *acquirer) leaveOutHeldDevices() *Lock {
	v, r := t.state, &t.request
	wanted := t.named
	if len(wanted) == 0 && r.Count == 0 {
		wanted = v.slotsRunning(r.PID)
	}
	var held []int
	var hold lockfile.Entry
	for _, c := range v.machine.Claims {
		e := v.records[c.ID]
		if !c.Granted || !r.isHoldOfProcess(e) {
			continue
		}
		r.heldBefore = append(r.heldBefore, e.ID)
		for _, slot := range c.Slots {
			if len(wanted) == 0 || slices.Contains(wanted, slot) {
				held, hold = append(held, slot), e
			}
		}
	}
	missing := cmp.Or(r.Count, len(wanted), 1) - len(held)
	if len(held) == 0 {
		return nil
	}
	if missing <= 0 {
		lock := &Lock{Choice: t.system.choice(v, held), Claim: v.claim(hold), system: t.system}
		lock.Warnings = []string{fmt.Sprintf("process %d has this hold already, so nothing has changed", r.PID)}
		return lock
	}
	r.Count = missing
	r.Devices = nil
	t.named = nil
	for _, slot := range wanted {
		if !slices.Contains(held, slot) {
			r.Devices, t.named = append(r.Devices, v.Devices[slot].ID), append(t.named, slot)
		}
	}
	return nil
}

// describeRenewal says what a renewal has changed, apart from making the lease longer, or returns "".
func describeRenewal(old, renewed Claim) string {
	var changes []string
	oldEnd, end := old.Expires.Or(time.Time{}), renewed.Expires.Or(time.Time{})
	if end.Before(oldEnd) {
		changes = append(changes, fmt.Sprintf("ends %s sooner (it was until %s)", units.Span(oldEnd.Sub(end)), units.Clock(oldEnd, time.Now())))
	}
	amount := func(c Claim) string {
		if c.ShareBytes == 0 {
			return "the whole device"
		}
		return units.Size(c.ShareBytes)
	}
	if old.ShareBytes != renewed.ShareBytes {
		changes = append(changes, fmt.Sprintf("is for %s (it was for %s)", amount(renewed), amount(old)))
	}
	if old.Note != renewed.Note && old.Note != "" {
		changes = append(changes, fmt.Sprintf("has the note %q (it was %q)", renewed.Note, old.Note))
	}
	if len(changes) == 0 || len(old.Devices) == 0 {
		return ""
	}
	return "your lease on " + naming.FormatList(old.Devices) + " now " + strings.Join(changes, ", and ")
}
