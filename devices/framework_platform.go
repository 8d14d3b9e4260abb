package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// All returns the CPU and every accelerator, whether or not it may be used.
func (s *System) All(ctx context.Context) ([]Device, error) {
	v, err := s.read(ctx, query{})
	if err != nil {
		return nil, err
	}
	return v.devicesWhere(func(int) bool { return true }), nil
}

func (v *machineState) devicesWhere(keep func(slot int) bool) []Device {
	var found []Device
	for slot, d := range v.Devices {
		if d.Parent == "" && keep(slot) {
			found = append(found, d.Device())
		}
	}
	return found
}

// GPU returns the machine's GPU of that number, whatever its vendor, or [ErrNotFound].
func (s *System) GPU(ctx context.Context, number int) (Device, error) {
	if number < 0 || number > maxIndex {
		return Device{}, fmt.Errorf("%w: there is no GPU %d", ErrNotFound, number)
	}
	v, slots, err := s.readSlots(ctx, fmt.Sprint("gpu:", number))
	if err != nil {
		return Device{}, err
	}
	return v.Devices[slots[0]].Device(), nil
}

// Usable returns the devices of a type that this process could use once they are free: those that
// are not excluded, masked or lost. If the type's back end is absent, the error is a [*BackendError].
func (s *System) Usable(ctx context.Context, t Type) ([]Device, error) {
	v, err := s.read(ctx, query{apis: []Type{t}})
	if err != nil {
		return nil, err
	}
	return v.usable(t)
}

func (v *machineState) usable(t Type) ([]Device, error) {
	if !v.hasType(t) {
		return nil, v.absence(t)
	}
	return v.devicesWhere(func(slot int) bool { return v.Devices[slot].Device().Is(t) && v.byName(slot).eligible() }), v.selectionErr
}

// absence says why the machine shows no device of a type.
func (v *machineState) absence(t Type) error {
	if cause := v.whyNone(t); cause != nil {
		return cause
	}
	return &BackendError{t.String(), fmt.Errorf("%w: no registered back end found such a device (see package devices/all)", ErrAbsent)}
}

// Memory returns a device's free and total bytes. If they cannot be read, the error says why.
func (s *System) Memory(ctx context.Context, d Device) (free, total uint64, err error) {
	v, slots, err := s.readSlots(ctx, s.indexed(d).String())
	if err != nil {
		return 0, 0, err
	}
	status := v.Devices[slots[0]]
	if !status.MemoryFreeBytes.known || !status.MemoryTotalBytes.known {
		return 0, 0, &BackendError{status.Backend, errors.New(withNote("the memory of "+status.ID+" cannot be read", status.HealthNote))}
	}
	return status.MemoryFreeBytes.value, status.MemoryTotalBytes.value, nil
}

// Preferred returns the CUDA device that [System.Acquire] would take, without locking it, or else
// the first usable one, or else the CPU. It never returns MPS.
func (s *System) Preferred(ctx context.Context) Device {
	v, err := s.read(ctx, query{})
	if err != nil {
		return CPUDevice()
	}
	usable, err := v.usable(CUDA)
	if err != nil || len(usable) == 0 {
		return CPUDevice()
	}
	if a, err := v.plan(Request{wholeOnly: true}, nil, "", v.Time.UnixNano()); err == nil && a.turn.Open != nil {
		if best := v.Devices[a.turn.Open[0]].Device(); best.IsCUDA() {
			return best
		}
	}
	return usable[0]
}

// OpenCLSummary is what the OpenCL loader offers.
type OpenCLSummary struct {
	Platforms []string
	Devices   []Info
	// Default is the first GPU, or else the first device.
	Default Device
}

// OpenCL lists the OpenCL platforms and devices. If there is no device, the error is a [*BackendError].
func (s *System) OpenCL(ctx context.Context) (OpenCLSummary, error) {
	r, err := s.pool.gather(ctx, query{apis: []Type{OpenCL}, only: func(info Info) bool { return info.Device().Is(OpenCL) }})
	if err != nil {
		return OpenCLSummary{}, err
	}
	var summary OpenCLSummary
	for _, sample := range r.secondary {
		if sample.Device().Is(OpenCL) {
			summary.Devices = append(summary.Devices, sample.Info)
		}
	}
	if len(summary.Devices) == 0 {
		return summary, (&machineState{readings: r}).absence(OpenCL)
	}
	firstGPU := slices.IndexFunc(summary.Devices, func(d Info) bool { return d.Properties["device_type"] == "gpu" })
	summary.Default = summary.Devices[max(firstGPU, 0)].Device()
	summary.Platforms = s.pool.driver(summary.Devices[0].Backend).backend.(SecondaryBackend).Platforms()
	return summary, nil
}
