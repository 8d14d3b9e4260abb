// Package all registers every back end. Import it for that effect:
//
//	import _ "github.com/devtop/devtop/devices/all"
package all

import (
	_ "github.com/devtop/devtop/devices/accel"  // Gaudi, TPU and other accelerators
	_ "github.com/devtop/devtop/devices/amd"    // hip
	_ "github.com/devtop/devtop/devices/apple"  // mps
	_ "github.com/devtop/devtop/devices/intel"  // xpu
	_ "github.com/devtop/devtop/devices/nvidia" // cuda
	_ "github.com/devtop/devtop/devices/opencl" // opencl
	_ "github.com/devtop/devtop/devices/vulkan" // vulkan
)
