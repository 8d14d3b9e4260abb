package cli

import (
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/stream"
	"github.com/devtop/devtop/internal/stream/recording"
	"github.com/devtop/devtop/sampler"
)

type recordFlags struct {
	count              int
	all, gzip, control bool
}

func (a *app) recordCommand() *cobra.Command {
	var flags recordFlags
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Print snapshots as JSON lines, for --replay or a logger",
		Example: "  devtop record --gzip > night.jsonl.gz\n" +
			"  devtop --replay night.jsonl.gz",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("count") && flags.count < 1 {
				return usagef("--count must be 1 or more; leave it out to record until stopped")
			}
			if flags.gzip && flags.control {
				return usagef("--gzip cannot go with --control")
			}
			if flags.gzip && term.IsTerminal(syscall.Stdout) {
				return usagef("--gzip writes binary data: redirect it, as in > night.jsonl.gz")
			}
			return a.record(cmd, flags)
		},
	}
	addIntervalFlag(cmd)
	cmd.Flags().IntVar(&flags.count, "count", 0, "stop after `N` snapshots")
	cmd.Flags().BoolVar(&flags.all, "all", false, "also the devices that only OpenCL or Vulkan shows")
	cmd.Flags().BoolVar(&flags.gzip, "gzip", false, "compress, and still write each snapshot at once")
	cmd.Flags().BoolVar(&flags.control, "control", false, "also answer requests on standard input, as --host needs, and end with it")
	return cmd
}

func (a *app) record(cmd *cobra.Command, flags recordFlags) error {
	interval, err := a.interval(cmd)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	system := a.open()
	defer system.Close()
	view := devices.View{Detail: devices.Full, Secondary: flags.all, Jobs: true, HostLoad: true}
	if flags.control {
		view.Detail = devices.Brief // the viewer's focus asks for more
	}
	poller := sampler.Local(system, interval, view)
	defer poller.Close()

	if flags.gzip {
		return recording.RecordGzip(ctx, a.stdout, poller, flags.count)
	}
	recorder := stream.NewRecorder(a.stdout)
	if !flags.control {
		return recorder.Record(ctx, poller, flags.count)
	}
	source := a.watched(poller) // this end of another host's monitor
	defer source.Close()
	done := make(chan error, 2)
	go func() { done <- recorder.Record(ctx, source, flags.count) }()
	go func() { done <- recorder.Answer(ctx, os.Stdin, poller, a.performer(system)) }()
	return <-done
}
