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
)

// Fit judges a slot by its readings alone. Use does not count on a slot that was named, on the
// user's own lease, or for a share that joins other shares and has room beside them. For a want that is
// OnlyFree, it always counts, unless its share has room.
func (m Machine) Fit(w Want, slot int) Fit {
	s := m.Slots[slot]
	switch {
	case s.Unusable:
		return Unusable
	case s.InUse && !w.Named && !m.Leased(w.UID, slot) && (w.Share == 0 || w.Share > s.FreeMemory || !m.Shared(slot)):
		return Occupied
	case w.OnlyFree && s.InUse && !s.OnlyUnwell && !s.Unread && (w.Share == 0 || w.Share > s.FreeMemory):
		return Occupied
	case w.Share > s.Memory:
		return TooSmall
	case w.MinFree > s.FreeMemory:
		return LittleMemory
	}
	return Fits
}
