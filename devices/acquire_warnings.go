package devices

import (
	"fmt"
	"slices"
)

// warnings says what is odd about taking the slots.
func (a *attempt) warnings(slots []int) []string {
	var warnings []string
	for _, slot := range slots {
		warnings = append(warnings, a.deviceWarning(slot), a.riskWarning(slot))
	}
	warnings = append(warnings, a.renewalWarnings(slots)...)
	if a.automatic && !a.machine.Leased(a.uid, slots[0]) {
		warnings = append(warnings, a.defaultWarning(slots), a.typeWarning(slots[0]))
	}
	if a.Devices[slots[0]].Device().IsCUDA() && !a.adopting {
		warnings = append(warnings, a.maskWarning)
	}
	warnings = append(warnings, a.slurmWarning())
	if a.SlurmJob != "" && a.request.Lease > 0 {
		warnings = append(warnings, "this lease ends with "+slurmJobTitle(a.SlurmJob)+", if that is sooner")
	}
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

func (a *attempt) deviceWarning(slot int) string {
	d, use := &a.Devices[slot], a.uses[slot]
	// Renewing a lease beside one's own job is normal. Starting a second job there may not be meant.
	ownUse := !a.request.forOneJob() && a.machine.Leased(a.uid, slot) && slices.Equal(computeUsers(d.Sample), []string{a.User})
	switch {
	case d.unwell():
		return d.ID + " is " + d.illness()
	case a.split(slot) && a.request.forOneJob():
		return d.ID + " is in MIG mode and cannot compute as a whole: name one of its instances, such as " + d.ID + "/0"
	case a.request.books():
	case use.state == StateUnknown && !a.split(slot):
		return d.ID + ": " + use.reason
	case use.state == StateInUse && !a.adopting && !ownUse && a.want.Share == 0 && !a.machine.Shared(slot):
		return d.ID + " is " + use.reason
	case d.Slowdown != "":
		return d.ID + " is slowed down: " + d.Slowdown
	}
	return ""
}

// renewalWarnings says why a lease that the request would have renewed was passed over.
func (a *attempt) renewalWarnings(slots []int) (warnings []string) {
	for _, slot := range a.pool {
		if a.request.Lease == 0 || a.request.books() || slices.Contains(slots, slot) || !a.machine.Leased(a.uid, slot) {
			continue
		}
		if o := a.candidate(slot).judge(); o.lasts == heldBack {
			warnings = append(warnings, "your lease on "+a.Devices[slot].ID+" is not renewed, as it is "+o.reason)
		}
	}
	return warnings
}

// defaultWarning says why the user's default was passed over.
func (a *attempt) defaultWarning(slots []int) string {
	skipped := slices.IndexFunc(a.Devices, func(d Status) bool { return d.Default && d.ID != cpuID })
	if skipped < 0 || slices.Contains(slots, skipped) {
		return ""
	}
	using := fmt.Sprintf("using %s, as your default %s is ", a.Devices[slots[0]].ID, a.Devices[skipped].ID)
	if obstacle, blocked := a.obstacle(skipped); blocked {
		return using + "not free: " + obstacle.Reason
	}
	if booking, risky := a.atRisk(skipped); risky {
		return using + a.describeClaims([]Claim{a.claims[booking.ID]})
	}
	if slowdown := a.Devices[skipped].Slowdown; slowdown != "" {
		return using + "slowed down: " + slowdown
	}
	return ""
}

// typeWarning says when a job gets a later type than the machine's first, which its program may not suit.
func (a *attempt) typeWarning(slot int) string {
	d := &a.Devices[slot]
	better := typesBefore(d.Device().Type())
	if i := slices.IndexFunc(better, a.hasDiscrete); i >= 0 && !d.Default {
		return fmt.Sprintf("using %s, a different kind of device, as no %v device can take the job now", d.ID, better[i])
	}
	return ""
}
