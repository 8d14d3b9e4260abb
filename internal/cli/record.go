package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine/remote"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/sampler"
)

type recordOptions struct {
	count              int
	interval           intervalFlag
	all, gzip, control bool
}

func recordCommand(p *program) *cobra.Command {
	var o recordOptions
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Print snapshots as JSON lines, for --replay or a logger",
		Example: "  devtop record --gzip > night.jsonl.gz\n" +
			"  devtop --replay night.jsonl.gz",
		Args:        arguments(0, 0),
		Annotations: startsQuietly,
		RunE: handler(func(ctx context.Context, _ []string) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			if o.control {
				return answerAnotherHost(ctx, p)
			}
			return record(ctx, p, o)
		}).runE,
	}
	o.interval.add(cmd.Flags())
	cmd.Flags().Var((*countFlag)(&o.count), "count", "stop after `N` snapshots")
	cmd.Flags().BoolVar(&o.all, "all", false, "also the devices that only OpenCL or Vulkan shows")
	cmd.Flags().BoolVar(&o.gzip, "gzip", false, "compress, and still write each snapshot at once")
	cmd.Flags().BoolVar(&o.control, "control", false, "answer the requests of another devtop's --host, on standard input")
	return cmd
}

func record(ctx context.Context, p *program, o recordOptions) error {
	if err := p.checkStart(); err != nil {
		return err
	}
	write := recording.Record
	if o.gzip {
		if write = recording.RecordGzip; term.IsTerminal(syscall.Stdout) {
			return usagef("--gzip writes binary data: redirect it, as in > night.jsonl.gz")
		}
	}
	poller := sampler.Local(p.here.System(), o.interval.or(p.here.Settings), devices.View{Detail: devices.Full, Secondary: o.all, Jobs: true, HostLoad: true})
	defer poller.Close()
	return write(ctx, p.stdout, poller, o.count)
}

// answerAnotherHost goes on despite broken settings, which doctor must be able to name.
func answerAnotherHost(ctx context.Context, p *program) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that the calls under way are undone when the client has gone
	server := remote.NewServer(p.stdout, p.version)
	p.here.Warn = server.Warn
	if err := p.checkStart(); err != nil {
		server.Warn(err.Error())
	}
	return server.Serve(ctx, p.here, os.Stdin)
}
