// Package nvidia registers the back end for NVIDIA GPUs, which it reads through NVML, or through
// sysfs on a Jetson that has no NVML. Import it for that effect:
//
//	import _ "github.com/devtop/devtop/devices/nvidia"
//
// NVML needs Linux and cgo. In other builds the back end says so.
package nvidia

import "github.com/devtop/devtop/devices"

func init() { devices.Register("nvidia", newBackend) }

// absence is the reason why this machine has no NVIDIA GPU to show. It is no fault.
type absence string

func (a absence) Error() string { return string(a) }
func (absence) Unwrap() error   { return devices.ErrAbsent }
