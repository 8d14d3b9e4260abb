package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Find reads the named devices in full. Names are as people type them: "cuda:1", "CUDA:1", "gpu:1",
// "1", "0,2-3", a UUID or its unique prefix, or a PCI address. A device named through OpenCL or
// Vulkan has that API's description, with the key and the locks of the physical device.
func (s *System) Find(ctx context.Context, names ...string) ([]Status, error) {
	v, items, err := s.readNamed(ctx, query{View: View{Detail: Slow}, cpuLoad: true}, names)
	if err != nil {
		return nil, err
	}
	var found []Status
	for _, item := range items {
		slot, sample, err := v.resolve(item)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(found, func(d Status) bool { return d.ID == sample.ID }) {
			status := v.Devices[slot]
			status.Sample = sample
			found = append(found, status)
		}
	}
	return found, nil
}

// readNamed reads no more than it takes to know the named devices, so that others cannot delay it.
func (s *System) readNamed(ctx context.Context, q query, names []string) (*machineState, []naming.Item, error) {
	items, err := naming.ParseList(names, typeNames)
	if err != nil {
		return nil, nil, classified{ErrMalformedName, err.Error()}
	}
	// A mask with UUIDs can be understood only with every device's.
	readAll := slices.ContainsFunc(mask.Variables(), func(name string) bool {
		return strings.Contains(s.env[name], "U-") || strings.Contains(s.env[name], "MIG-")
	})
	for _, item := range items {
		for _, api := range []Type{OpenCL, Vulkan} {
			if item.Type == api.String() {
				q.apis, readAll = append(q.apis, api), true
			}
		}
	}
	if !readAll {
		q.only = func(info Info) bool {
			return slices.ContainsFunc(items, func(item naming.Item) bool { return couldName(item, info, s.pool) })
		}
	}
	v, err := s.read(ctx, q)
	return v, items, err
}

// couldName is called with the pool locked.
func couldName(item naming.Item, info Info, p *pool) bool {
	d := info.Device()
	if item.Identity != "" {
		if owner := p.idOfKey(item.Identity); owner != "" {
			return owner == info.ID
		}
		return !d.IsCPU()
	}
	return (item.Type == d.Type().String() || item.Type == naming.AnyGPU && !d.IsCPU()) &&
		(item.Index < 0 || item.Index == max(d.Index(), 0))
}

// idOfKey returns the ID of the device already known by that whole key, or "".
func (p *pool) idOfKey(key string) string {
	for _, d := range p.drivers {
		for _, s := range d.sensors {
			if strings.EqualFold(s.latest.Key, key) {
				return s.id
			}
		}
	}
	return ""
}

// readSlots is readNamed for callers that act on physical devices.
func (s *System) readSlots(ctx context.Context, names ...string) (*machineState, []int, error) {
	return s.readSlotsWith(ctx, query{choosing: true}, names)
}

func (s *System) readSlotsWith(ctx context.Context, q query, names []string) (*machineState, []int, error) {
	v, items, err := s.readNamed(ctx, q, names)
	if err != nil {
		return nil, nil, err
	}
	slots, err := v.resolveAll(items)
	return v, slots, err
}

func (v *machineState) resolveAll(items []naming.Item) ([]int, error) {
	var slots []int
	for _, item := range items {
		slot, _, err := v.resolve(item)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(slots, slot) {
			slots = append(slots, slot)
		}
	}
	return slots, nil
}

// resolve returns the slot that item names, and the view of it that was named.
func (v *machineState) resolve(item naming.Item) (int, Sample, error) {
	if item.IsKey {
		if slot := v.slotOf(item.Identity, ""); slot >= 0 {
			return slot, v.Devices[slot].Sample, nil
		}
		return 0, Sample{}, classified{ErrNotFound, "the device " + item.Identity + " is gone"}
	}
	if item.Type == naming.AnyGPU {
		item.Type = v.gpuType().String()
	}
	all := slices.Clone(v.aliases)
	for _, d := range v.Devices {
		if item.Identity != "" && strings.EqualFold(d.Key, item.Identity) {
			return v.slots[d.Key], d.Sample, nil
		}
		all = append(all, d.Sample)
	}
	if item.Identity != "" {
		all = all[len(v.aliases):]
	}
	matches := slices.DeleteFunc(all, func(d Sample) bool { return !item.Names(d.ID, d.uuid(), d.PCIAddress, d.Parent) })
	switch len(matches) {
	case 1:
		return v.slots[matches[0].Key], matches[0], nil
	case 0:
		return 0, Sample{}, v.notFound(item)
	}
	return 0, Sample{}, classified{ErrMalformedName, fmt.Sprintf("%q could be %s or %s: say which", item.Typed, matches[0].ID, matches[1].ID)}
}

func (v *machineState) notFound(item naming.Item) error {
	var ids []string
	for _, d := range v.Devices {
		if d.Parent == "" {
			ids = append(ids, d.ID)
		}
	}
	has := "this machine has " + naming.FormatList(ids)
	if item.Identity != "" {
		mistyped := naming.Mistyped(item.Typed, append([]string{naming.AnyGPU}, typeNames...))
		return classified{ErrNotFound, mistyped.Error() + " (" + has + ")"}
	}
	name := item.Type
	if item.Index >= 0 {
		name += fmt.Sprintf(":%d%s", item.Index, item.Part)
	}
	missing := classified{ErrNotFound, "there is no " + name + ": " + has}
	switch cause := v.whyNone(Type(slices.Index(typeNames, item.Type))); {
	case cause == nil:
		return missing
	case errors.Is(cause, ErrAbsent):
		return fmt.Errorf("%w (%w)", missing, cause)
	default:
		return fmt.Errorf("cannot reach %s: %w", name, cause)
	}
}

// uuid returns the key, or the UUID of a GPU that goes by its PCI address because it may sleep.
func (i Info) uuid() string { return cmp.Or(i.Properties[naming.UUID], i.Key) }
