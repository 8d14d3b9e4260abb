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

const (
	// A waiter with this many of its own sweep ahead of it is far back, and hardly ever plans.
	farBack = 3
	// These are how long after its last plan a waiter counts as being at rest. One at the front
	// plans often while the queue moves, and would only take its memory back.
	restDelay, frontRestDelay = 400 * time.Millisecond, 1500 * time.Millisecond
)

// settle fits the runtime to the waiter's place, and returns when it will count as being at rest.
func settle(busy *devices.BusyError) time.Duration {
	if busy.SameAhead >= farBack {
		self.UseOneThread()
		return restDelay
	}
	self.LimitThreads()
	return frontRestDelay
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
			atRest.Reset(settle(busy))
			return
		}
		atRest = time.AfterFunc(settle(busy), self.FreeMemory)
		self.EndIdleThreads()
		// The timeout is for the queue: it never cuts short the first look at the devices.
		if r.timeout > 0 {
			time.AfterFunc(time.Duration(r.timeout)-time.Since(line.began), func() { expire(fmt.Errorf("timed out after %v", &r.timeout)) })
		}
	}
	lock, err := take(self.AllowHurry(ctx), r.Request)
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
