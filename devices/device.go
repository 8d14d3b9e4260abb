package devices

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// Type is a kind of device, numbered as PyTorch 1.13 numbers them.
type Type uint8

// The device types.
const (
	CPU Type = iota
	CUDA
	MKLDNN
	OpenGL
	OpenCL
	IDEEP
	HIP
	FPGA
	ORT
	XLA
	Vulkan
	Metal
	XPU
	MPS
	Meta
	HPU
	VE
	Lazy
	IPU
	PrivateUse1
)

const maxIndex = 127

var typeNames = []string{
	"cpu", "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip", "fpga", "ort", "xla",
	"vulkan", "metal", "xpu", "mps", "meta", "hpu", "ve", "lazy", "ipu", "privateuseone",
}

// String returns the name that [Parse] reads, such as "cuda".
func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return typeNames[t]
}

// Kind is the coarse division of devices into the host and everything else.
type Kind string

// The kinds of device.
const (
	KindCPU Kind = "CPU"
	KindGPU Kind = "GPU"
)

// Device names a device: a type and, optionally, an index. Without an index it means the
// current device of that type, so "cuda" differs from "cuda:0". The zero value is "cpu".
type Device struct {
	kind    Type
	ordinal uint8 // the index plus one
}

// New returns the device of that type and index. The index -1 means none.
func New(t Type, index int) (Device, error) {
	switch {
	case int(t) >= len(typeNames):
		return Device{}, fmt.Errorf("%w: %v", ErrUnknownType, t)
	case t == CPU && index > 0:
		return Device{}, fmt.Errorf("%w: the CPU has only index 0, not %d", ErrIndexRange, index)
	case index < -1 || index > maxIndex:
		return Device{}, fmt.Errorf("%w: %d is not within 0 to %d", ErrIndexRange, index, maxIndex)
	}
	return Device{t, uint8(index + 1)}, nil
}

// CPUDevice returns "cpu", the host device.
func CPUDevice() Device { return Device{} }

// CUDADevice returns "cuda:index", or "cuda" for -1, whether or not the machine has it.
func CUDADevice(index int) (Device, error) { return New(CUDA, index) }

// MPSDevice returns "mps", the GPU of an Apple Silicon Mac.
func MPSDevice() Device { return Device{kind: MPS} }

// Parse reads a device string as strictly as PyTorch: a lower-case type, then optionally a colon
// and an index with no sign or leading zero. Its errors wrap [ErrEmptyName], [ErrMalformedName],
// [ErrUnknownType] or [ErrIndexRange].
func Parse(s string) (Device, error) {
	if s == "" {
		return Device{}, ErrEmptyName
	}
	name, digits, hasIndex := strings.Cut(s, ":")
	isName := name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	if !isName || hasIndex && (!text.IsDigits(digits) || len(digits) > 1 && digits[0] == '0') {
		return Device{}, fmt.Errorf("%w: %q is not like cuda or cuda:1", ErrMalformedName, s)
	}
	t := slices.Index(typeNames, name)
	if t < 0 {
		return Device{}, fmt.Errorf("%w: %q is none of %s", ErrUnknownType, name, strings.Join(typeNames, ", "))
	}
	index := -1
	if hasIndex {
		index, _ = strconv.Atoi(digits) // an overflow gives the largest int, which New refuses
	}
	return New(Type(t), index)
}

// Type returns the device's type.
func (d Device) Type() Type { return d.kind }

// Index returns the device's index, or -1 if it has none.
func (d Device) Index() int { return int(d.ordinal) - 1 }

// HasIndex reports whether d names one device rather than the current one of its type.
func (d Device) HasIndex() bool { return d.ordinal > 0 }

// WithIndex returns the device of the same type with another index.
func (d Device) WithIndex(index int) (Device, error) { return New(d.kind, index) }

// Kind returns KindCPU for the CPU and KindGPU for any other device.
func (d Device) Kind() Kind {
	if d.IsCPU() {
		return KindCPU
	}
	return KindGPU
}

// Is reports whether d is of type t.
func (d Device) Is(t Type) bool { return d.kind == t }

// IsCPU reports whether d is the CPU.
func (d Device) IsCPU() bool { return d.kind == CPU }

// IsCUDA reports whether d is an NVIDIA GPU.
func (d Device) IsCUDA() bool { return d.kind == CUDA }

// IsMPS reports whether d is an Apple GPU.
func (d Device) IsMPS() bool { return d.kind == MPS }

// SupportsStrides reports whether tensors on d may have arbitrary strides: all but xla and lazy.
func (d Device) SupportsStrides() bool { return d.kind != XLA && d.kind != Lazy }

// String returns the form that [Parse] reads.
func (d Device) String() string {
	if !d.HasIndex() {
		return d.kind.String()
	}
	return d.kind.String() + ":" + strconv.Itoa(d.Index())
}

// MarshalText implements encoding.TextMarshaler.
func (d Device) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Device) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// Set implements flag.Value. It leaves d unchanged on error.
func (d *Device) Set(s string) error {
	parsed, err := Parse(s)
	if err == nil {
		*d = parsed
	}
	return err
}
