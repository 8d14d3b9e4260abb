//go:build linux && cgo

package nvidia

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// caller guards the NVML calls about one device. Calling a function that the library lacks ends
// the process, so each is named as in C and looked up first. A name may have a suffix, as in
// "nvmlDeviceGetClockInfo/video", where support depends on an argument.
type caller struct {
	lib library
	// supported remembers what the library lacks or the device refused, which is not asked again.
	supported map[string]bool
	// last is the result of the latest call.
	last nvml.Return
	// fatal, once a call has found the device gone, stops the rest.
	fatal nvml.Return
}

func newCaller(lib library) *caller { return &caller{lib: lib, supported: map[string]bool{}} }

func (c *caller) do(name string, call func() nvml.Return) bool {
	supported, known := c.supported[name]
	if !known {
		symbol, _, _ := strings.Cut(name, "/")
		supported = c.lib.has(symbol)
		c.supported[name] = supported
	}
	switch {
	case c.fatal != nvml.SUCCESS:
		c.last = c.fatal
	case !supported:
		c.last = nvml.ERROR_NOT_SUPPORTED
	default:
		switch c.last = c.lib.timed(name, call); c.last {
		case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND:
			c.supported[name] = false
		case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_RESET_REQUIRED, nvml.ERROR_GPU_NOT_FOUND:
			c.fatal = c.last
		}
	}
	return c.last == nvml.SUCCESS
}

// callLevel lies below debug, since a monitor makes dozens of calls a second.
const callLevel = slog.LevelDebug - 4

// timed makes a call, and logs how long it took if that is wanted.
func (l library) timed(name string, call func() nvml.Return) nvml.Return {
	if l.callLog == nil {
		return call()
	}
	began := time.Now()
	code := call()
	l.callLog.Log(context.Background(), callLevel, "NVML call", "function", name, "took", time.Since(began))
	return code
}

func ask[T any](c *caller, name string, call func() (T, nvml.Return)) (T, bool) {
	var value, zero T
	if !c.do(name, func() (code nvml.Return) { value, code = call(); return code }) {
		return zero, false
	}
	return value, true
}

// with fixes the argument of a call.
func with[A, T any](call func(A) (T, nvml.Return), argument A) func() (T, nvml.Return) {
	return func() (T, nvml.Return) { return call(argument) }
}

// first drops the second value of a call.
func first[T, U any](call func() (T, U, nvml.Return)) func() (T, nvml.Return) {
	return func() (T, nvml.Return) {
		value, _, code := call()
		return value, code
	}
}

func number[T int | uint32 | uint64](c *caller, name string, call func() (T, nvml.Return)) devices.Reading[float64] {
	value, ok := ask(c, name, call)
	return devices.KnownIf(float64(value), ok)
}

func watts(c *caller, name string, call func() (uint32, nvml.Return)) devices.Reading[float64] {
	milliwatts, ok := ask(c, name, call)
	return devices.KnownIf(float64(milliwatts)/1000, ok)
}
