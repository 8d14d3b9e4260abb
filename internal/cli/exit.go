package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine"
)

const exitSignalsFrom = 128

// exitStatus is an error that ends devtop with that code and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func usagef(format string, args ...any) error { return machine.Invalidf(format, args...) }

// exit reports err and returns the code to end with.
func (p *program) exit(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if sig, ok := errors.AsType[interruption](err); ok {
		// A shell stops a loop only if its command really died of the signal.
		signal.Reset(sig.Signal)
		_ = syscall.Kill(os.Getpid(), sig.Signal)
		return exitSignalsFrom + int(sig.Signal)
	}
	p.printError(err)
	return machine.ExitCode(err)
}

func (p *program) printError(err error) {
	failures, several := err.(machine.Failures) //nolint:errorlint // inside another error, they are part of its text
	if !several {
		failures = machine.Failures{err}
	}
	for _, failure := range failures {
		fmt.Fprintln(p.stderr, p.prefix()+errorText(failure))
	}
}

// errorText returns an error's lines, safe to show.
func errorText(err error) string {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = text.Clean(line)
	}
	return strings.Join(lines, "\n")
}

// interruption is the cause of a context that a signal ended.
type interruption struct{ syscall.Signal }

func (i interruption) Error() string { return i.String() }

// interruptible ends the context on INT, TERM or HUP. Signals that were ignored, as under nohup,
// stay ignored, for devtop and for a command that it becomes.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		select {
		case sig := <-signals:
			cancel(interruption{sig.(syscall.Signal)})
		case <-stop:
			if len(signals) > 0 {
				cancel(interruption{(<-signals).(syscall.Signal)})
			}
		}
	}()
	return ctx, sync.OnceFunc(func() {
		signal.Stop(signals)
		close(stop)
		<-stopped
		cancel(nil)
	})
}

// untilSignal runs work under [interruptible]. A signal counts for more than the error that it has caused.
func untilSignal(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := interruptible(ctx)
	err := work(ctx)
	stop()
	if sig, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return sig
	}
	return err
}
