package devices

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/claim/selection"
)

// SaveDefault makes the named device the user's default on this host, for every later process.
// It refuses a device that is excluded or lost. One that is merely taken gives way until it is free.
func (s *System) SaveDefault(ctx context.Context, name string) (Status, error) {
	v, slots, err := s.readSlots(ctx, name)
	if err != nil {
		return Status{}, err
	}
	if len(slots) != 1 {
		return Status{}, invalid("%q names %d devices, but there is only one default", name, len(slots))
	}
	d := v.Devices[slots[0]]
	c := v.byName(slots[0])
	c.ignoresMask = true // the default is for later processes too
	if err := cmp.Or(v.selectionErr, c.refusal()); err != nil {
		return d, err
	}
	err = s.mine.Update(func(saved *selection.Saved) error {
		if slices.ContainsFunc(saved.Excluded, v.isOneOf(slots)) { // since the state was read
			d.Excluded, c.device.Excluded = true, true
			return c.refusal()
		}
		saved.Default = &selection.Entry{Key: d.Key, ID: d.ID}
		return nil
	})
	d.Default = d.Default || err == nil
	return d, err
}

// ClearDefault forgets the user's saved default.
func (s *System) ClearDefault() error {
	return s.mine.Update(func(saved *selection.Saved) error {
		saved.Default = nil
		return nil
	})
}

// Exclusion says which devices to keep out of choices, and whose.
type Exclusion struct {
	// Devices names them as [System.Find] reads them.
	Devices []string
	// Note (1 KiB at most) is shown beside the devices.
	Note string
	// ForAll applies it to every user, which takes the right to write the system directory.
	ForAll bool
}

// Exclude saves the exclusion, and clears the user's default if it is one of the devices.
// It returns the devices as they were before.
func (s *System) Exclude(ctx context.Context, e Exclusion) ([]Status, error) {
	if _, err := (Request{Note: e.Note}).checked(); err != nil {
		return nil, err
	}
	return s.changeExclusions(ctx, e, func(v *machineState, slots []int, saved *selection.Saved) {
		for _, slot := range slots {
			entry := selection.Entry{Key: v.Devices[slot].Key, ID: v.Devices[slot].ID, Note: e.Note}
			entry.By, entry.At = s.actor(), v.Time.Truncate(time.Second)
			if i := slices.IndexFunc(saved.Excluded, v.isOneOf([]int{slot})); i < 0 {
				saved.Excluded = append(saved.Excluded, entry)
			} else if e.Note != "" {
				saved.Excluded[i].Note = e.Note
			}
			if saved.Default != nil {
				if current := v.slotOfEntry(*saved.Default); current == slot || current >= 0 && v.machine.Slots[current].Parent == slot {
					saved.Default = nil
				}
			}
		}
	})
}

// Include undoes [System.Exclude], and returns the devices as they were before.
func (s *System) Include(ctx context.Context, e Exclusion) ([]Status, error) {
	return s.changeExclusions(ctx, e, func(v *machineState, slots []int, saved *selection.Saved) {
		saved.Excluded = slices.DeleteFunc(saved.Excluded, v.isOneOf(slots))
	})
}

func (s *System) changeExclusions(ctx context.Context, e Exclusion, change func(*machineState, []int, *selection.Saved)) ([]Status, error) {
	v, slots, err := s.readSlots(ctx, e.Devices...)
	if err != nil {
		return nil, err
	}
	store := s.mine
	if e.ForAll {
		store = s.everyones
	}
	before := make([]Status, len(slots))
	for i, slot := range slots {
		before[i] = v.Devices[slot]
	}
	return before, store.Update(func(saved *selection.Saved) error {
		change(v, slots, saved)
		return nil
	})
}

func (v *machineState) isOneOf(slots []int) func(selection.Entry) bool {
	return func(e selection.Entry) bool { return slices.Contains(slots, v.slotOfEntry(e)) }
}

// Assigned returns the user's standing choice, without locking: their leases, else their saved
// default, else no devices. A default that cannot be had even by name gives way to a free device,
// except that an inherited mask which hides it is left as it is.
func (s *System) Assigned(ctx context.Context) (Choice, error) {
	v, _, err := s.readFor(ctx, Request{})
	if err == nil {
		v, err = s.withClaimedAPIs(ctx, v, query{})
	}
	if err != nil {
		return Choice{}, err
	}
	if err := errors.Join(v.selectionErr, v.locksErr); err != nil {
		return Choice{}, err
	}
	var leased []int
	for slot := range v.Devices {
		if v.machine.Leased(v.uid, slot) && v.byName(slot).eligible() && !v.split(slot) {
			leased = append(leased, slot)
		}
	}
	slot := slices.IndexFunc(v.Devices, func(d Status) bool { return d.Default })
	switch {
	case len(leased) > 0:
		return s.choice(v, leased), nil
	case slot < 0:
		return Choice{}, nil
	case v.Devices[slot].HiddenBy != "":
		return Choice{Warnings: []string{"your default " + v.Devices[slot].ID + " is hidden by " + v.Devices[slot].HiddenBy + ", which stays as it is"}}, nil
	case !v.byName(slot).eligible() || len(v.machine.Conflicts(queue.Claim{UID: v.uid, Lease: true}, slot)) > 0:
		return s.Choose(ctx, Request{})
	}
	c := s.choice(v, []int{slot})
	if d := v.Devices[slot]; d.State == StateInUse || d.State == StateUnwell {
		c.Warnings = []string{"your default " + d.ID + " is " + d.Reason}
	}
	return c, nil
}
