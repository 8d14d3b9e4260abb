package self

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	fewProcessors = 2
	// Enough for a call to each GPU of a usual server, and for the rest of the program.
	manyProcessors = 10
	// The runtime keeps about this many threads for itself, however idle it is.
	runtimeThreads = 6
	// A heap below this is left alone: the first collection takes more memory than it would free.
	smallHeapBytes = 3500 << 10
)

// LimitThreads keeps the runtime from starting a thread for each core. Threads count against a
// user's limit on processes, and a user may have hundreds of waiters. Children are not affected.
func LimitThreads() { runtime.GOMAXPROCS(limitedProcessors()) }

var limitedProcessors = sync.OnceValue(func() int { return min(runtime.GOMAXPROCS(0), fewProcessors) })

type mayHurry struct{}

// AllowHurry lets [Hurry] act under ctx. A library must leave the runtime alone unless it is asked.
func AllowHurry(ctx context.Context) context.Context { return context.WithValue(ctx, mayHurry{}, true) }

// Hurry lifts the limit on threads, so that calls which block need not take turns to go on. That
// costs memory, and suits a process that is about to end. [LimitThreads] undoes it.
func Hurry(ctx context.Context) {
	if ctx.Value(mayHurry{}) != nil {
		runtime.GOMAXPROCS(manyProcessors)
	}
}

// UseOneThread suits a process that only wakes briefly: with two, the runtime wakes both each time.
// [LimitThreads] undoes it.
func UseOneThread() { runtime.GOMAXPROCS(1) }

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

// FreeMemory gives garbage back to the system, which an idle process would otherwise keep.
func FreeMemory() {
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.NumGC > 0 || stats.HeapSys-stats.HeapReleased > smallHeapBytes {
		debug.FreeOSMemory()
	}
}
