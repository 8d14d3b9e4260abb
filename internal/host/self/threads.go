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
	var locked, ended sync.WaitGroup
	spare := max(threads-runtimeThreads, 0)
	locked.Add(spare)
	for range spare {
		ended.Go(func() {
			runtime.LockOSThread()
			locked.Done()
			locked.Wait() // so that each takes a thread of its own
		})
	}
	ended.Wait()
}
