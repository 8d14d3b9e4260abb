package devices

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Accelerator is a kind of hardware as a training loop sees it.
type Accelerator interface {
	// Available reports whether this process could use one.
	Available(ctx context.Context) bool
	// AutoCount is how many devices to use when the user does not say.
	AutoCount(ctx context.Context) (int, error)
	// ParseDevices reads a devices setting, such as "3" or "1, 3".
	ParseDevices(ctx context.Context, setting string) (DeviceSetting, error)
	// ParallelDevices returns one device for each worker.
	ParallelDevices(ctx context.Context, setting DeviceSetting) ([]Device, error)
	// Setup prepares d for use. It fails with [ErrInvalid] for a device of another type.
	Setup(ctx context.Context, d Device) error
	// Stats returns the readings of d that are known, for a logger.
	Stats(ctx context.Context, d Device) (map[string]float64, error)
	// Teardown undoes every Setup.
	Teardown(ctx context.Context) error
}

// DeviceSetting is a parsed devices setting.
type DeviceSetting struct {
	Count int
	// IDs holds the machine's numbers for the devices. It is nil for the CPU.
	IDs []int
}

// AcceleratorInfo is an entry of the registry of accelerators.
type AcceleratorInfo struct {
	Name, Description string
	New               func(*System) Accelerator
}

var (
	acceleratorsMu sync.Mutex
	accelerators   = sync.OnceValue(builtInAccelerators)
)

// RegisterAccelerator adds an accelerator. It fails with [ErrInvalid] if the name is taken.
func RegisterAccelerator(info AcceleratorInfo) error {
	acceleratorsMu.Lock()
	defer acceleratorsMu.Unlock()
	info.Name = acceleratorName(info.Name)
	if info.Name == "" || info.New == nil {
		return invalid("an accelerator needs a name and a New function")
	}
	if _, taken := accelerators()[info.Name]; taken {
		return invalid("the accelerator %q is already registered", info.Name)
	}
	accelerators()[info.Name] = info
	return nil
}

func acceleratorName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// Accelerators lists the registry by name.
func Accelerators() []AcceleratorInfo {
	acceleratorsMu.Lock()
	defer acceleratorsMu.Unlock()
	return slices.SortedStableFunc(maps.Values(accelerators()), func(a, b AcceleratorInfo) int { return strings.Compare(a.Name, b.Name) })
}

// Accelerator returns a new accelerator of that name, or [ErrNotFound].
func (s *System) Accelerator(name string) (Accelerator, error) {
	var known []string
	for _, info := range Accelerators() {
		if info.Name == acceleratorName(name) {
			return info.New(s), nil
		}
		known = append(known, info.Name)
	}
	return nil, classified{ErrNotFound, fmt.Sprintf("there is no accelerator %q: choose from %s", name, strings.Join(known, ", "))}
}

func builtInAccelerators() map[string]AcceleratorInfo {
	all := map[string]AcceleratorInfo{
		"cpu": {"cpu", "The host's processor", func(s *System) Accelerator { return cpuAccelerator{s} }},
		"gpu": {"gpu", "The machine's GPUs, whatever their vendor", func(s *System) Accelerator { return &gpuAccelerator{system: s, anyType: true} }},
	}
	for t, description := range map[Type]string{
		CUDA: "NVIDIA GPUs", HIP: "AMD GPUs", XPU: "Intel GPUs", MPS: "The GPU of an Apple Silicon Mac", HPU: "Intel Gaudi cards", XLA: "Google TPUs",
	} {
		all[t.String()] = AcceleratorInfo{t.String(), description, func(s *System) Accelerator { return &gpuAccelerator{system: s, kind: t} }}
	}
	return all
}

// knownStats is the Stats method of the built-in accelerators.
func (s *System) knownStats(ctx context.Context, d Device) (map[string]float64, error) {
	found, err := s.Find(ctx, s.indexed(d).String())
	if err != nil {
		return nil, err
	}
	stats := map[string]float64{}
	for name, reading := range found[0].Stats() {
		if value, known := reading.Get(); known {
			stats[name] = value
		}
	}
	return stats, nil
}

func requireType(d Device, t Type) error {
	if !d.Is(t) {
		return invalid("the %v accelerator cannot use %v", t, d)
	}
	return nil
}

const maxCPUWorkers = 1 << 16

type cpuAccelerator struct{ system *System }

func (cpuAccelerator) Available(context.Context) bool         { return true }
func (cpuAccelerator) AutoCount(context.Context) (int, error) { return 1, nil }
func (cpuAccelerator) Teardown(context.Context) error         { return nil }

func (cpuAccelerator) Setup(_ context.Context, d Device) error { return requireType(d, CPU) }

func (cpuAccelerator) ParseDevices(_ context.Context, setting string) (DeviceSetting, error) {
	count, err := strconv.Atoi(strings.TrimSpace(setting))
	if err != nil || count < 1 || count > maxCPUWorkers {
		return DeviceSetting{}, badCPUSetting(setting)
	}
	return DeviceSetting{Count: count}, nil
}

func (cpuAccelerator) ParallelDevices(_ context.Context, setting DeviceSetting) ([]Device, error) {
	if setting.Count < 1 || setting.Count > maxCPUWorkers {
		return nil, badCPUSetting(strconv.Itoa(setting.Count))
	}
	return make([]Device, setting.Count), nil // the zero Device is the CPU
}

func (a cpuAccelerator) Stats(ctx context.Context, d Device) (map[string]float64, error) {
	if err := requireType(d, CPU); err != nil {
		return nil, err
	}
	return a.system.knownStats(ctx, d)
}

func badCPUSetting(setting string) error {
	return invalid("the CPU's devices setting is a whole number from 1 to %d, not %q", maxCPUWorkers, setting)
}
