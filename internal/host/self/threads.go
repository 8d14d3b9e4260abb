package self

import (
	"runtime"
	"sync"
)

// The runtime keeps about this many threads for itself, however idle it is.
const runtimeThreads = 6

// EndIdleThreads ends the threads that earlier calls to a driver have left idle, which the runtime
// never does by itself. Threads count against a user's limit on processes, and a user may have
// hundreds of waiters. A thread ends when a goroutine returns while it is locked to it.
func EndIdleThreads() {
	threads, _ := runtime.ThreadCreateProfile(nil)
	for range threads - runtimeThreads {
		var ended sync.WaitGroup
		ended.Go(runtime.LockOSThread)
		ended.Wait()
	}
}
