package mask

import (
	"slices"
	"strings"
)

// Export returns the variables that confine a job to the chosen devices, which are of one type
// and visible under inherited. Other vendors' devices are hidden, since the job has no lock on them.
func Export(inherited Env, all, chosen []Device) Env {
	kind := chosen[0].Type
	if slices.Contains([]string{"opencl", "vulkan", "fpga", "ipu", "privateuseone"}, kind) {
		return Env{} // no mask exists for these, and such a job may reach any vendor's driver
	}
	env := Env{}
	if len(ofType(all, "cuda")) > 0 || kind == "cpu" {
		env[CUDA] = ""
	}
	// A CUDA job will not stray onto an integrated GPU, and some refuse a HIP mask that differs from CUDA's.
	worthHiding := func(other string) bool {
		return slices.ContainsFunc(ofType(all, other), func(i int) bool { return kind != "cuda" || !all[i].Integrated })
	}
	// Beside NVIDIA GPUs, HIP's own variable must override the empty one that hides them.
	narrowROCR := kind == "hip" && onlyROCR(inherited) && len(ofType(all, "cuda")) == 0
	// An empty value means no restriction to Level Zero and to older releases of HIP.
	if worthHiding("hip") && !narrowROCR {
		env[HIP], env[Ordinal] = "-1", "-1"
	}
	if worthHiding("xpu") {
		env[Level0] = "-1"
	}
	numbers := join(chosen, Device.number)
	switch kind {
	case "cuda":
		env[CUDA], env[cudaOrder] = cudaNames(all, chosen), byPCIAddress
	case "hip":
		if narrowROCR {
			env[ROCR] = hipNumbers(nil, all, chosen) // among all that ROCr can open
			break
		}
		env[HIP] = hipNumbers(inherited, all, chosen)
		env[Ordinal] = env[HIP]
		// ROCm builds of PyTorch and Ray also read CUDA's variable, and refuse one that disagrees.
		if _, set := inherited[CUDA]; set && len(ofType(all, "cuda")) == 0 {
			env[CUDA] = env[HIP]
		}
	case "xpu":
		env[Level0] = newLevelZero(inherited, all).maskFor(chosen)
	case "hpu":
		env[Habana] = numbers
	case "xla":
		env[TPU] = numbers
		bounds := map[int]string{1: "1,1,1", 2: "1,2,1", 4: "2,2,1"}[len(chosen)]
		if bounds != "" && len(chosen) < len(ofType(all, "xla")) {
			env["TPU_HOST_BOUNDS"], env["TPU_CHIPS_PER_HOST_BOUNDS"] = "1,1,1", bounds
		}
	case "ve":
		env[VE] = chosen[0].number()
	}
	return env
}

func join(devices []Device, name func(Device) string) string {
	names := make([]string, len(devices))
	for i, d := range devices {
		names[i] = name(d)
	}
	return strings.Join(names, ",")
}
