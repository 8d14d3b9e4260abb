package devices

import (
	"errors"
	"slices"
)

// automaticTypes are chosen without being named, in this order.
var automaticTypes = []Type{CUDA, HIP, XPU, HPU, XLA}

// backendNames says which back end to blame when a type has no devices.
var backendNames = map[Type]string{
	CUDA: "nvidia", HIP: "amd", XPU: "intel", MPS: "apple", OpenCL: "opencl", Vulkan: "vulkan",
	HPU: "accel", XLA: "accel", FPGA: "accel", IPU: "accel", VE: "accel", PrivateUse1: "accel",
}

// typesBefore returns the automatic types that are preferred to t.
func typesBefore(t Type) []Type {
	if i := slices.Index(automaticTypes, t); i >= 0 {
		return automaticTypes[:i]
	}
	return automaticTypes
}

// integrated reports whether it is the small GPU inside a processor. NVIDIA's GPUs that share the
// host's memory (Jetson, GB10) are what their machine was bought for.
func (i Info) integrated() bool { return i.SharedMemory && !i.Device().IsCUDA() }

func (v *machineState) hasType(t Type) bool {
	return slices.ContainsFunc(v.Devices, func(d Status) bool { return d.Device().Is(t) })
}

func (v *machineState) hasDiscrete(t Type) bool {
	return slices.ContainsFunc(v.Devices, func(d Status) bool { return d.Device().Is(t) && !d.integrated() })
}

func (v *machineState) hasDiscreteGPU() bool {
	return slices.ContainsFunc(automaticTypes, v.hasDiscrete)
}

// gpuType returns what "gpu" means on this machine. A type whose driver is broken still counts, so
// that "0" never comes to mean another kind of device.
func (v *machineState) gpuType() Type {
	expected := func(t Type) bool {
		return v.hasDiscrete(t) || !v.hasType(t) && v.broken(t) != nil && backendNames[t] != "accel"
	}
	for _, counts := range []func(Type) bool{expected, v.hasType} {
		if i := slices.IndexFunc(automaticTypes, counts); i >= 0 {
			return automaticTypes[i]
		}
	}
	if len(v.Devices) > 1 {
		return v.Devices[1].Device().Type()
	}
	return CUDA
}

// whyNone returns the reason that a type's back end found nothing, or nil.
func (v *machineState) whyNone(t Type) *BackendError {
	for _, failure := range v.readings.failures {
		if failure.Backend == backendNames[t] {
			return failure
		}
	}
	return nil
}

// broken is whyNone, except for a machine that just has no such hardware.
func (v *machineState) broken(t Type) *BackendError {
	if failure := v.whyNone(t); failure != nil && !errors.Is(failure, ErrAbsent) {
		return failure
	}
	return nil
}

// failureBefore returns the failure of another back end whose type is preferred to t, or nil.
func (v *machineState) failureBefore(t Type) *BackendError {
	for _, better := range typesBefore(t) {
		if failure := v.broken(better); failure != nil && backendNames[better] != backendNames[t] {
			return failure
		}
	}
	return nil
}

// failure returns why the machine's accelerators could not all be listed, or nil.
func (v *machineState) failure() error {
	for _, failure := range v.readings.failures {
		if !errors.Is(failure, ErrAbsent) {
			return failure
		}
	}
	return nil
}
