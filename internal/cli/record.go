package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/source"
	"github.com/devtop/devtop/sampler"
)

func (a *app) recordCommand() *cobra.Command {
	var count int
	var control bool
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Print snapshots as JSON lines, for --replay or a logger",
		Example: "  devtop record --interval 5s > night.jsonl\n" +
			"  devtop --replay night.jsonl",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("count") && count < 1 {
				return usagef("--count must be 1 or more; leave it out to record until stopped")
			}
			return a.record(cmd, count, control)
		},
	}
	addIntervalFlag(cmd)
	cmd.Flags().IntVar(&count, "count", 0, "stop after `N` snapshots")
	cmd.Flags().BoolVar(&control, "control", false, "also answer requests on standard input, as --host needs, and end with it")
	return cmd
}

func (a *app) record(cmd *cobra.Command, count int, control bool) error {
	interval, err := a.interval(cmd)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	system := a.open()
	defer system.Close()
	view := devices.View{Detail: devices.Full}
	if control {
		view.Detail = devices.Brief // the viewer's focus asks for more
	}
	poller := sampler.Local(system, interval, view)
	defer poller.Close()

	recorder := source.NewRecorder(a.stdout)
	if !control {
		return recorder.Record(ctx, poller, count)
	}
	done := make(chan error, 2)
	go func() { done <- recorder.Record(ctx, poller, count) }()
	go func() { done <- recorder.Answer(ctx, os.Stdin, poller, action.Local(system)) }()
	return <-done
}
