package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

func setCommand(p *program) *cobra.Command {
	var r machine.SetRequest
	cmd := &cobra.Command{
		Use:               "set JOB... --new-code",
		Short:             "Change jobs that have not ended",
		Long:              "Change jobs that have not ended. They keep their ids and their places.",
		Example:           "  devtop set lr --new-code",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return !s.Ended() }),
	}
	cmd.Flags().BoolVar(&r.NewCode, "new-code", false, "give queued jobs the code as it is now")
	return new(jobOptions).serveChange(p, cmd, "changed", func(service machine.Service, ctx context.Context, s job.Selection) ([]int, error) {
		if r.Selection = s; r.Changes == (job.Changes{}) {
			return nil, usagef("say what to change, such as --new-code")
		}
		return service.Set(ctx, r)
	})
}
