package mask

import "strconv"

// ThreadLimits returns the variables that limit math libraries to so many threads.
func ThreadLimits(threads int) Env {
	n := strconv.Itoa(threads)
	return Env{"OMP_NUM_THREADS": n, "MKL_NUM_THREADS": n, "OPENBLAS_NUM_THREADS": n, "NUMEXPR_NUM_THREADS": n, "VECLIB_MAXIMUM_THREADS": n}
}

// LazyAllocation returns the variables that make frameworks take GPU memory as they need it.
func LazyAllocation() Env {
	return Env{TensorFlowGrowth: "true", JAXPreallocate: "false", "CUDA_MODULE_LOADING": "LAZY"}
}

// The variables by which frameworks are told how much of a device's memory to take.
const (
	JAXFraction      = "XLA_PYTHON_CLIENT_MEM_FRACTION"
	XLAFraction      = "XLA_CLIENT_MEM_FRACTION" // its newer name, which older releases ignore
	JAXPreallocate   = "XLA_PYTHON_CLIENT_PREALLOCATE"
	TensorFlowGrowth = "TF_FORCE_GPU_ALLOW_GROWTH"
	CuPyLimit        = "CUPY_GPU_MEMORY_LIMIT"
)

// ToldVariable lists those that devtop set for a job's share, with commas between them.
const ToldVariable = "DEVTOP_DEVICE_SHARE_VARIABLES"

// MemoryVariables lists them all.
func MemoryVariables() []string {
	return []string{JAXFraction, XLAFraction, JAXPreallocate, TensorFlowGrowth, CuPyLimit}
}
