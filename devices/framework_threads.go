package devices

import (
	"fmt"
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
		return classified{ErrInvalid, fmt.Sprintf("the thread count must be 1 to %d, not %d", maxThreads, n)}
	}
	for name, value := range mask.ThreadLimits(n) {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	chosenThreads.Store(int64(n))
	runtime.GOMAXPROCS(n)
	return nil
}

// EnableLazyAllocation makes the frameworks that this process starts take GPU memory as they
// need it, instead of all at once.
func EnableLazyAllocation() error {
	for name, value := range mask.LazyAllocation() {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
