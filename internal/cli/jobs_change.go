package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

const keptByDefault = 30 * 24 * time.Hour

// changedResult is the JSON of a command that acts on jobs: their ids, and those that still exist.
type changedResult struct {
	job.Listing
	IDs []int `json:"ids"`
}

func printChanged(ctx context.Context, p *program, service machine.Service, ids []int) error {
	ids = append([]int{}, ids...)
	listing, err := machine.First(service.Jobs(ctx, job.Query{IDs: ids}))
	if err != nil {
		return err
	}
	return printJSON(p.stdout, changedResult{listing, ids})
}

// serveChange is serve for a command that changes jobs. It prints "bumped 5 jobs: 3-7", or the JSON.
func (o *jobOptions) serveChange(p *program, cmd *cobra.Command, verb string, change func(machine.Service, context.Context, job.Selection) ([]int, error)) *cobra.Command {
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		ids, err := change(service, ctx, s)
		if err != nil {
			return err
		}
		return reportChange(ctx, p, service, ids, verb, o.asJSON)
	})
}

func reportChange(ctx context.Context, p *program, service machine.Service, ids []int, verb string, asJSON bool) error {
	switch {
	case asJSON:
		return printChanged(ctx, p, service, ids)
	case len(ids) <= 1:
		p.printLines(verb + " " + job.Named(ids))
	default:
		p.printLines(fmt.Sprintf("%s %d jobs: %s", verb, len(ids), units.Ranges(ids)))
	}
	return nil
}

func cancelCommand(p *program) *cobra.Command {
	var o jobOptions
	var all bool
	r := machine.CancelRequest{Await: true}
	cmd := &cobra.Command{
		Use:   "cancel {JOB... [--queued] | --queued | --all}",
		Short: "Take jobs out of the queue, or end them",
		Long: "Take queued jobs out of the queue, and end running ones. It returns when they have ended.\n" +
			"A job's main program gets TERM, and its --grace to save its work. Then the rest get TERM, and KILL after 10 s.\n" +
			"JOB is an id, a range, a name, or the id that devtop queue shows for one of your runs.\nRoot may give the id of anyone's waiter.",
		Example:           "  devtop cancel 17\n  devtop cancel lr --queued\n  devtop cancel --queued",
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return !s.Ended() }),
	}
	cmd.Flags().BoolVar(&r.Queued, "queued", false, "only the jobs that have not started")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "cancel all your submitted jobs")
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		switch r.Selection = s; {
		case len(s.Jobs) == 0 && !r.Queued && !all:
			return usagef("say which jobs: devtop cancel 17, devtop cancel --queued or devtop cancel --all")
		case all && (len(s.Jobs) > 0 || r.Queued):
			return usagef("--all is every job: leave it out, or try devtop cancel --all")
		}
		return cancel(ctx, p, service, r, o.asJSON)
	})
}

func cancel(ctx context.Context, p *program, service machine.Service, r machine.CancelRequest, asJSON bool) error {
	cancelled, err := service.Cancel(ctx, r)
	if err != nil {
		return err
	}
	if len(cancelled.Runs) > 0 && !asJSON {
		if p.printLines("cancelled " + strings.Join(cancelled.Runs, ", ")); len(cancelled.Jobs) == 0 {
			return nil
		}
	}
	return reportChange(ctx, p, service, cancelled.Jobs, "cancelled", asJSON)
}

func bumpCommand(p *program) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "bump JOB...",
		Short:             "Move queued jobs to the front of your own",
		Long:              "Move queued jobs to the front of your own jobs. Other users' turns stay as they are.",
		Example:           "  devtop bump 42",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return s.Waits() }),
	}
	return new(jobOptions).serveChange(p, cmd, "bumped", machine.Service.Bump)
}

func cleanCommand(p *program) *cobra.Command {
	var older ageFlag
	cmd := &cobra.Command{
		Use:   "clean [JOB...]",
		Short: "Delete ended jobs, with their logs, environments and code",
		Long: "Delete those jobs, or with none named all that ended over 30 days ago.\n" +
			"It keeps unfinished jobs, and those that one of them comes after.",
		Example:           "  devtop clean\n  devtop clean lr\n  devtop clean --older 0",
		ValidArgsFunction: completeJobs(p, job.State.Ended),
	}
	cmd.Flags().Var(&older, "older", "only jobs that ended longer ago than this, such as 7d; 0 is all")
	return new(jobOptions).serveChange(p, cmd, "deleted", func(service machine.Service, ctx context.Context, s job.Selection) ([]int, error) {
		r := machine.CleanRequest{Selection: s, Age: time.Duration(older.durationFlag)}
		if len(s.Jobs) == 0 && !older.given {
			r.Age = keptByDefault
		}
		return service.Clean(ctx, r)
	})
}
