package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

func setCommand(p *program) *cobra.Command {
	var r machine.SetRequest
	cmd := &cobra.Command{
		Use:   "set JOB... [flags]",
		Short: "Change jobs that have not ended",
		Long: "Change jobs that have not ended. They keep their ids and their places.\n" +
			"If one of them cannot take the change, none is changed. A running job takes only --time.",
		Example:           "  devtop set lr --max-parallel 2\n  devtop set lr --new-code\n  devtop set 17 --time 12h",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return !s.Ended() }),
	}
	addChangeFlags(cmd.Flags(), &r.Changes)
	return new(jobOptions).serveChange(p, cmd, "changed", func(service machine.Service, ctx context.Context, s job.Selection) ([]int, error) {
		if r.Selection = s; r.Changes == (job.Changes{}) {
			return nil, usagef("say what to change, as in devtop set lr --max-parallel 2")
		}
		return service.Set(ctx, r)
	})
}

func addChangeFlags(flags *pflag.FlagSet, c *job.Changes) {
	flags.BoolVar(&c.NewCode, "new-code", false, "give queued jobs the code as it is now")
	flags.Var((*countFlag)(&c.MaxParallel), "max-parallel", "run at most `N` of these jobs at once")
	flags.Var((*durationFlag)(&c.TimeLimit), "time", "end each job this long after its start, such as 2h")
	flags.VarP((*countFlag)(&c.Count), "count", "n", "how many devices each job gets")
	flags.Var(&shareFlag{sizeFlag{bytes: &c.Share}, &c.Whole}, "share", "claim only this much of a device's memory, such as 20G, or all")
}

// parseChanges reads those flags as they are typed in the monitor.
func parseChanges(words []string) (c job.Changes, err error) {
	flags := pflag.NewFlagSet("set", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	addChangeFlags(flags, &c)
	if err = flags.Parse(words); err == nil && (flags.NArg() > 0 || c == job.Changes{}) {
		err = usagef("give flags, such as --max-parallel 2")
	}
	return c, err
}
