package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// gpuAccelerator serves the devices of one type. Setup locks a device and Teardown releases them all.
type gpuAccelerator struct {
	system  *System
	kind    Type
	anyType bool // whatever "gpu" means on this machine

	mu    sync.Mutex
	locks []*Lock
}

// usable returns the accelerator's type and its usable devices.
func (a *gpuAccelerator) usable(ctx context.Context) (Type, []Device, error) {
	v, err := a.system.read(ctx, query{})
	if err != nil {
		return a.kind, nil, err
	}
	kind := a.kind
	if a.anyType {
		kind = v.gpuType()
	}
	usable, err := v.usable(kind)
	return kind, usable, err
}

func (a *gpuAccelerator) Available(ctx context.Context) bool {
	count, err := a.AutoCount(ctx)
	return err == nil && count > 0
}

func (a *gpuAccelerator) AutoCount(ctx context.Context) (int, error) {
	_, usable, err := a.usable(ctx)
	return len(usable), err
}

func (a *gpuAccelerator) ParseDevices(ctx context.Context, setting string) (DeviceSetting, error) {
	parsed, err := parseGPUSetting(setting)
	if err != nil {
		return DeviceSetting{}, err
	}
	chosen, err := a.ParallelDevices(ctx, parsed)
	if err != nil {
		return DeviceSetting{}, err
	}
	parsed = DeviceSetting{Count: len(chosen)}
	for _, d := range chosen {
		parsed.IDs = append(parsed.IDs, max(d.Index(), 0))
	}
	return parsed, nil
}

// parseGPUSetting reads "3" and "-1" as a count, and anything with a comma as ids.
func parseGPUSetting(setting string) (DeviceSetting, error) {
	bad := invalid(`a devices setting is a count ("3"), ids ("1," or "1, 3") or "-1" for all, not %q`, setting)
	trimmed := strings.TrimSpace(setting)
	if !strings.Contains(trimmed, ",") {
		count, err := strconv.Atoi(trimmed)
		if err != nil || count < 1 && count != -1 {
			return DeviceSetting{}, bad
		}
		return DeviceSetting{Count: count}, nil
	}
	var parsed DeviceSetting
	for entry := range strings.SplitSeq(strings.TrimSuffix(trimmed, ","), ",") {
		id, err := strconv.Atoi(strings.TrimSpace(entry))
		if err != nil || id < 0 {
			return DeviceSetting{}, bad
		}
		parsed.IDs = append(parsed.IDs, id)
	}
	return parsed, nil
}

func (a *gpuAccelerator) ParallelDevices(ctx context.Context, setting DeviceSetting) ([]Device, error) {
	kind, usable, err := a.usable(ctx)
	switch {
	case err != nil:
		return nil, err
	case setting.IDs != nil:
		return withIDs(kind, usable, setting.IDs)
	case setting.Count == -1 && len(usable) > 0:
		return usable, nil
	case setting.Count < 1 && setting.Count != -1:
		return nil, invalid("cannot use %d devices", setting.Count)
	case setting.Count > len(usable) || len(usable) == 0:
		return nil, classified{ErrNotFound, fmt.Sprintf("too few %v devices are usable: %v", kind, usable)}
	}
	return usable[:setting.Count], nil
}

func withIDs(kind Type, usable []Device, ids []int) ([]Device, error) {
	var chosen []Device
	for _, id := range ids {
		i := slices.IndexFunc(usable, func(d Device) bool { return max(d.Index(), 0) == id })
		if i < 0 {
			return nil, classified{ErrNotFound, fmt.Sprintf("%v:%d is not among the usable devices %v", kind, id, usable)}
		}
		if slices.Contains(chosen, usable[i]) {
			return nil, invalid("%v is listed twice", usable[i])
		}
		chosen = append(chosen, usable[i])
	}
	return chosen, nil
}

func (a *gpuAccelerator) checkType(ctx context.Context, d Device) error {
	if !a.anyType {
		return requireType(d, a.kind)
	}
	kind, _, _ := a.usable(ctx) // what it is told to do next reports any failure
	return requireType(d, kind)
}

func (a *gpuAccelerator) Setup(ctx context.Context, d Device) error {
	if err := a.checkType(ctx, d); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	v, slots, err := a.system.readSlots(ctx, a.system.indexed(d).String())
	if err != nil || a.system.holdsKey(v.Devices[slots[0]].Key) {
		return err
	}
	lock, err := a.system.Acquire(ctx, Request{Devices: []string{v.Devices[slots[0]].ID}})
	if err == nil {
		a.locks = append(a.locks, lock)
	}
	return err
}

func (a *gpuAccelerator) Stats(ctx context.Context, d Device) (map[string]float64, error) {
	if err := a.checkType(ctx, d); err != nil {
		return nil, err
	}
	return a.system.knownStats(ctx, d)
}

func (a *gpuAccelerator) Teardown(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var errs []error
	for _, lock := range a.locks {
		errs = append(errs, a.system.EmptyCache(ctx, lock.Devices[0].Device()), lock.Release())
	}
	a.locks = nil
	return errors.Join(errs...)
}
