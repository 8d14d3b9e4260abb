package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/self"
)

// restDelay is how long after its last plan a waiter counts as being at rest. The first few of a
// sweep plan often while the queue moves, and would only take their memory back.
func restDelay(busy *devices.BusyError) time.Duration {
	if busy.SameAhead < 3 {
		return 1500 * time.Millisecond
	}
	return 400 * time.Millisecond
}

// requestFlags are the flags that run and lock share.
type requestFlags struct {
	devices.Request
	timeout durationFlag
}

func (r *requestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&r.Count, "count", "n", 0, "how many devices, all or nothing (default 1, or all those named)")
	flags.BoolVar(&r.Wait, "wait", false, "join the queue if they are not free")
	flags.Var(&r.timeout, "timeout", "wait, but give up after this long, such as 30m")
	flags.Var(&sizeFlag{bytes: &r.Share}, "share", "claim only this much of a device's memory, such as 20G")
	flags.Var(&sizeFlag{bytes: &r.MinFree}, "min-free", "pass over devices with less memory free")
	flags.StringVar(&r.Note, "note", "", "tell others what it is for")
}

func (r *requestFlags) check(cmd *cobra.Command) error {
	if cmd.Flags().Changed("count") && r.Count < 1 {
		return usagef("-n takes 1 or more, not %d", r.Count)
	}
	r.Wait = r.Wait || r.timeout > 0
	return nil
}

// acquire calls take under the request's timeout, shows the wait, and leaves the queue on a signal.
func (a *app) acquire(ctx context.Context, r requestFlags, take func(context.Context, devices.Request) (*devices.Lock, error)) (*devices.Lock, error) {
	signalled, stop := interruptible(ctx)
	defer stop()
	ctx, expire := context.WithCancelCause(signalled)
	defer expire(nil)

	self.LimitThreads()
	line := a.newWaitLine()
	var atRest *time.Timer // nil until the wait begins
	r.OnWait = func(busy *devices.BusyError) {
		line.show(busy)
		if atRest != nil {
			atRest.Reset(restDelay(busy))
			return
		}
		atRest = time.AfterFunc(restDelay(busy), self.FreeMemory)
		self.EndIdleThreads()
		// The timeout is for the queue: it never cuts short the first look at the devices.
		if r.timeout > 0 {
			time.AfterFunc(time.Duration(r.timeout)-time.Since(line.began), func() { expire(fmt.Errorf("timed out after %v", &r.timeout)) })
		}
	}
	lock, err := take(ctx, r.Request)
	line.end()
	stop()
	if sig, ok := errors.AsType[interruption](context.Cause(signalled)); ok {
		return nil, errors.Join(sig, lock.Release())
	}
	if err == nil {
		a.warn(lock.Warnings...)
	}
	return lock, err
}
