package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/machine"
)

func nudgeCommand(p *program) *cobra.Command {
	var r machine.NudgeRequest
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "nudge DEVICE",
		Short: "Tell whoever has a device that you are waiting for it",
		Long: "Tell whoever has locked a device, or runs on it, that you are waiting. They see it at their next command, in their\n" +
			"monitor and their devtop notebook, and through notify. It ends nothing. You can nudge each user once an hour.",
		Example: "  devtop list --idle\n  devtop nudge cuda:3 --note 'deadline tonight'",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&r.Note, "note", "", "add a few words, which every user of the machine can read")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, args []string) error {
		r.Device = args[0]
		nudged, err := service.Nudge(ctx, r)
		if err != nil {
			return err
		} else if asJSON {
			return printJSON(p.stdout, nudged)
		}
		p.printLines(nudged.String())
		return nil
	})
}

// listIdle prints what the hosts that answer have, and fails if any does not.
func listIdle(ctx context.Context, p *program, service machine.Service, asJSON bool) error {
	hosts, err := service.Idle(ctx)
	if len(hosts) > 0 && !asJSON {
		return cmp.Or(table.Idle(p.stdout, p.styles(), hosts), err)
	}
	for _, host := range hosts {
		err = cmp.Or(err, printJSON(p.stdout, host))
	}
	return err
}
