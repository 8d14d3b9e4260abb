package supervisor

import (
	"os"
	"runtime"
	"slices"

	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage/stacks"
)

// `devtop run` must become its job from the main thread, or [stacks.Permit] is lost. Only init can see to that.
func init() {
	if slices.Contains(os.Args, "run") {
		runtime.LockOSThread()
	}
}

// serveStacks reads the job's lines of Python for a `devtop why` that may not.
func serveStacks(job tree.Tree) (stop func()) {
	return stacks.Serve(job.Root.PID, func(pid int) bool { return slices.Contains(job.PIDs(), pid) })
}
