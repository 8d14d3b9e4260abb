package devices

import (
	"math"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/devtop/devtop/internal/host/cgroup"
	"github.com/devtop/devtop/internal/naming/mask"
)

const maxThreads = 4096

var chosenThreads atomic.Int64

// Threads returns the number of CPU threads to compute with: what [SetThreads] set, or else
// as many as this process's CPU affinity and cgroup allow.
func Threads() int {
	if n := chosenThreads.Load(); n > 0 {
		return int(n)
	}
	return allowedThreads(cgroup.Read())
}

func allowedThreads(limits cgroup.Limits) int {
	if quota := limits.CPUs; quota > 0 {
		return min(runtime.NumCPU(), int(math.Ceil(quota)))
	}
	return runtime.NumCPU()
}

// SetThreads sets the number of CPU threads for this process, and through OMP_NUM_THREADS and
// its kin for the programs that it starts.
func SetThreads(n int) error {
	if n < 1 || n > maxThreads {
		return invalid("the thread count must be 1 to %d, not %d", maxThreads, n)
	}
	chosenThreads.Store(int64(n))
	runtime.GOMAXPROCS(n)
	return setenv(mask.ThreadLimits(n))
}

// EnableLazyAllocation makes the frameworks that this process starts take GPU memory as they
// need it, instead of all at once.
func EnableLazyAllocation() error { return setenv(mask.LazyAllocation()) }

func setenv(env mask.Env) error {
	for name, value := range env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
