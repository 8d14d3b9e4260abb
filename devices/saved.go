package devices

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
)

// SaveDefault makes the named device the user's default on this host, for every later process.
// It refuses a device that is excluded or lost. One that is merely taken gives way until it is free.
func (s *System) SaveDefault(ctx context.Context, name string) (Status, error) {
	v, slots, err := s.readSlots(ctx, []string{name})
	if err != nil {
		return Status{}, err
	}
	if len(slots) != 1 {
		return Status{}, classified{ErrInvalid, fmt.Sprintf("%q names %d devices, but there is only one default", name, len(slots))}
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
	v, slots, err := s.readSlots(ctx, e.Devices)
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
