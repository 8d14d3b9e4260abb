package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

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

	line := waitLine{out: a.stderr, prefix: a.prefix(), began: time.Now()}
	r.OnWait = func(busy *devices.BusyError) {
		// The timeout is for the queue: it never cuts short the first look at the devices.
		if line.shown == "" && r.timeout > 0 {
			time.AfterFunc(time.Duration(r.timeout)-time.Since(line.began), func() { expire(fmt.Errorf("timed out after %v", &r.timeout)) })
		}
		line.show(busy)
	}
	lock, err := take(ctx, r.Request)
	line.clear()
	stop()
	if sig, ok := errors.AsType[interruption](context.Cause(signalled)); ok {
		return nil, errors.Join(sig, lock.Release())
	}
	if err == nil {
		a.warn(lock.Warnings...)
	}
	return lock, err
}

// waitLine tells a waiter where it stands: on one live line on a terminal, and just once elsewhere.
type waitLine struct {
	out           io.Writer
	prefix, shown string
	began         time.Time
	live          bool
}

func (l *waitLine) show(busy *devices.BusyError) {
	message := text.Clean(fmt.Sprintf("%swaiting, #%d in the queue; %s", l.prefix, busy.Place, summarize(busy)))
	width, onTerminal := foregroundWidth()
	switch {
	case onTerminal:
		message = strings.Replace(message, "waiting,", "waiting "+units.Span(time.Since(l.began))+",", 1)
		if message != l.shown {
			fmt.Fprint(l.out, "\r", ansi.Truncate(message, width-1, "..."), ansi.EraseLineRight)
		}
		l.live = true
	case l.shown == "":
		fmt.Fprintln(l.out, message)
	}
	l.shown = message
}

func (l *waitLine) clear() {
	if l.live {
		fmt.Fprint(l.out, "\r", ansi.EraseLineRight)
	}
}

// foregroundWidth is false for a job in the background, which must not draw over the prompt.
func foregroundWidth() (int, bool) {
	fd := int(os.Stderr.Fd())
	width, _, err := term.GetSize(fd)
	group, groupErr := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return width, err == nil && groupErr == nil && width > 1 && group == unix.Getpgrp()
}

// summarize lists what is in the way, with devices that share a reason together and locks first.
func summarize(busy *devices.BusyError) string {
	var reasons []string
	ids := map[string][]string{}
	for _, locked := range []bool{true, false} {
		for _, o := range busy.Obstacles {
			if (len(o.Holders) > 0) == locked {
				if ids[o.Reason] == nil {
					reasons = append(reasons, o.Reason)
				}
				ids[o.Reason] = append(ids[o.Reason], o.ID)
			}
		}
	}
	for i, reason := range reasons {
		if reasons[i] = strings.Join(ids[reason], ",") + " " + reason; len(ids[reason]) > 2 {
			reasons[i] = text.Count(len(ids[reason]), "device") + " " + reason
		}
	}
	return strings.Join(reasons, "; ")
}
