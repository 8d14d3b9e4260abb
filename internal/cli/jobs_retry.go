package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/machine"
)

func retryCommand(p *program) *cobra.Command {
	var o jobOptions
	var r machine.RetryRequest
	var name textFlag
	var env []string
	cmd := &cobra.Command{
		Use:   "retry {JOB... | --failed} [flags]",
		Short: "Queue ended jobs again, and print their new ids",
		Long: "Queue ended jobs again as new jobs, with the directory and environment that they had, and today's code.\n" +
			"The flags of submit replace what they had.",
		Example:           "  devtop retry 17\n  devtop retry lr --failed --set batch=32\n  devtop retry 17 -n 2 --env PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
		ValidArgsFunction: completeJobs(p, job.State.Ended),
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.Failed, "failed", false, "only jobs that failed, timed out or were lost, and were not retried before")
	flags.BoolVar(&r.SameCode, "same-code", false, "run the code that each job had, and not today's")
	flags.StringArrayVar(&r.Values, "set", nil, "another value for a key of --each, as `KEY=VALUE`")
	flags.StringArrayVar(&env, "env", nil, "set a variable, as `NAME=VALUE`; NAME alone passes on yours")
	addSubmitFlags(flags, &r.With, &name)
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) (err error) {
		r.Selection, r.With.Name, r.NoRetries = s, name.trimmed(), flags.Changed("retries") && r.With.Retries == 0
		if len(s.Jobs) == 0 && !r.Failed {
			return usagef("say which jobs: devtop retry 17, or devtop retry --failed")
		} else if r.SameCode && r.With.Live {
			return usagef("give either --same-code or --live, not both")
		} else if err := checkSubmitFlags(r.With, name.given); err != nil {
			return err
		}
		if r.Env, err = variables(env); err != nil {
			return err
		}
		ids, err := service.Retry(ctx, r)
		if err != nil {
			return err
		} else if len(ids) == 0 {
			p.warn("there is no failed job to retry")
		}
		return printNewJobs(ctx, p, service, ids, o)
	})
}

// variables returns each --env as NAME=VALUE.
func variables(typed []string) (all []store.Raw, err error) {
	for _, one := range typed {
		name, value, given := strings.Cut(one, "=")
		if name = strings.TrimSpace(name); !given {
			value, given = os.LookupEnv(name)
		}
		if !given || name == "" || strings.ContainsAny(name, " \t") {
			return nil, usagef("--env %q: give NAME=VALUE, or the name of a variable that is set", text.Clip(name, 80))
		}
		all = append(all, store.Raw(name+"="+value))
	}
	return all, nil
}
