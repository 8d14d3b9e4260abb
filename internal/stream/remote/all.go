package remote

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/units"
)

// commandTimeout leaves room for a cold driver.
const commandTimeout = 2 * time.Minute

// Outcome is how a command ended on one host.
type Outcome struct {
	Host   Host
	Code   int
	Stdout string
	// Messages and Err are as from [Host.RunOwn].
	Messages []string
	Err      error
}

// RunAll runs a short subcommand on the hosts, several at once, and yields the outcomes in their order.
func RunAll(ctx context.Context, hosts []Host, args []string) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		var runs sync.WaitGroup
		defer runs.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		logins, outcomes := make(chan struct{}, loginsAtOnce), make([]chan Outcome, len(hosts))
		for i, host := range hosts {
			outcomes[i] = make(chan Outcome, 1)
			runs.Go(func() {
				logins <- struct{}{}
				defer func() { <-logins }()
				outcomes[i] <- host.collect(ctx, args)
			})
		}
		for _, outcome := range outcomes {
			if !yield(<-outcome) {
				return
			}
		}
	}
}

func (h Host) collect(ctx context.Context, args []string) Outcome {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, errors.New("no answer in "+units.Typed(commandTimeout)))
	defer cancel()
	o, stdout := Outcome{Host: h}, bounded{}
	o.Code, o.Messages, o.Err = h.RunOwn(ctx, Command{Args: args, Stdin: strings.NewReader(""), stdout: &stdout})
	if o.Stdout = stdout.text.String(); ctx.Err() != nil {
		o.Err = context.Cause(ctx)
	} else if stdout.overflowed {
		o.Err = errors.New("its answer is over 16 MiB")
	}
	return o
}

// bounded collects an answer of at most 16 MiB.
type bounded struct {
	text       strings.Builder
	overflowed bool
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.overflowed = b.text.Len()+len(p) > 16*units.MiB; b.overflowed {
		return 0, errors.ErrUnsupported
	}
	return b.text.Write(p)
}
