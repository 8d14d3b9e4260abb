package queue

// Fit says whether a slot's readings allow a want to have it now, and if not, which reading.
type Fit int

// The kinds of fit.
const (
	Fits         Fit = iota
	Unusable         // nobody can have it
	TooSmall         // it has less memory than the share, or an unknown amount
	LittleMemory     // less is free than was asked for
	Occupied         // it is in use
	NoRoom           // the share does not fit beside what is used and promised
)

// Fit judges a slot by its readings.
func (m Machine) Fit(w Want, slot int) Fit {
	s := &m.Slots[slot]
	switch {
	case s.Unusable:
		return Unusable
	case s.InUse && m.inTheWay(w, slot):
		return Occupied
	case w.OnlyFree && s.InUse && !s.OnlyUnwell && !s.Unread && w.Share == 0:
		return Occupied
	case w.Share > s.Memory:
		return TooSmall
	case w.MinFree > s.FreeMemory:
		return LittleMemory
	case !m.HasRoom(w.claim(nil), slot):
		return NoRoom
	}
	return Fits
}

// inTheWay reports whether the use of a slot keeps it from w. On the user's own lease it never does.
// A whole device can be had by naming it. A share can go beside anything but a stranger's unlocked work.
func (m Machine) inTheWay(w Want, slot int) bool {
	switch s := &m.Slots[slot]; {
	case m.Leased(w.UID, slot):
		return false
	case w.Share == 0 || w.Running || s.OnlyUnwell:
		return !w.Named
	default:
		return s.Use.hasStranger(w.UID) || s.OneProcess && len(s.Use.Unlocked) > 0
	}
}
