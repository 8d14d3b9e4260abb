package self

import (
	"runtime"
	"sync"
)

const (
	fewProcessors = 2
	// The runtime keeps about this many threads for itself, however idle it is.
	runtimeThreads = 5
)

// LimitThreads keeps the runtime from starting a thread for each core. Threads count against a
// user's limit on processes, and a user may have hundreds of waiters. Children are not affected.
func LimitThreads() { runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), fewProcessors)) }

// EndIdleThreads ends the threads that earlier calls to a driver have left idle, which the runtime
// never does by itself. A thread ends when a goroutine returns while it is locked to it.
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
