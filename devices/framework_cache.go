package devices

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
)

var cacheHooks struct {
	sync.Mutex
	all []*func(Device) error
}

// OnEmptyCache has [System.EmptyCache] call hook, so that the program's own allocator can give back
// what it has cached on the device. It returns a function that removes the hook.
func OnEmptyCache(hook func(Device) error) (remove func()) {
	cacheHooks.Lock()
	defer cacheHooks.Unlock()
	cacheHooks.all = append(cacheHooks.all, &hook)
	return func() {
		cacheHooks.Lock()
		defer cacheHooks.Unlock()
		cacheHooks.all = slices.DeleteFunc(cacheHooks.all, func(h *func(Device) error) bool { return h == &hook })
	}
}

// EmptyCache returns the memory that this process has cached on d. It calls the hooks of
// [OnEmptyCache]. Then, for the CPU, it returns freed heap to the system; for CUDA it trims the
// driver's default memory pool, if the process has that driver loaded. A device that the machine
// lacks has nothing cached, which is no error.
func (s *System) EmptyCache(ctx context.Context, d Device) error {
	d = s.indexed(d)
	cacheHooks.Lock()
	hooks := slices.Clone(cacheHooks.all)
	cacheHooks.Unlock()
	var errs []error
	for _, hook := range hooks {
		errs = append(errs, recovering(func() error { return (*hook)(d) }))
	}
	if d.IsCPU() {
		debug.FreeOSMemory()
		return errors.Join(errs...)
	}

	v, slots, err := s.readSlots(ctx, d.String())
	if err == nil {
		err = s.pool.do(ctx, v.Devices[slots[0]].Info, func(b Backend, device Info) error {
			if emptier, ok := b.(CacheEmptier); ok {
				return emptier.EmptyCache(ctx, device)
			}
			return nil
		})
	}
	if !errors.Is(err, ErrNotFound) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
