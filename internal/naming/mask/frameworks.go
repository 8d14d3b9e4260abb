package mask

import "strconv"

// ThreadLimits returns the variables that limit math libraries to so many threads.
func ThreadLimits(threads int) Env {
	n := strconv.Itoa(threads)
	return Env{"OMP_NUM_THREADS": n, "MKL_NUM_THREADS": n, "OPENBLAS_NUM_THREADS": n, "NUMEXPR_NUM_THREADS": n, "VECLIB_MAXIMUM_THREADS": n}
}

// LazyAllocation returns the variables that make frameworks take GPU memory as they need it.
func LazyAllocation() Env {
	return Env{"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "CUDA_MODULE_LOADING": "LAZY"}
}
