package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/ui/screen"
)

// shownQueued is how many queued jobs the table has, unless jobs are named or all are asked for.
const shownQueued = 100

// jobOptions holds the flags that all job commands have.
type jobOptions struct {
	where
	asJSON, onlySlurm bool
}

// serve gives a command those flags, and work as all that it does.
func (o *jobOptions) serve(p *program, cmd *cobra.Command, work func(context.Context, machine.Service, job.Selection) error) *cobra.Command {
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVar(&o.onlySlurm, "slurm", false, "only the jobs that were submitted with --slurm")
	return o.where.serve(p, cmd, func(ctx context.Context, service machine.Service, args []string) error {
		return work(ctx, service, job.Selection{Jobs: args, Slurm: o.onlySlurm})
	})
}

// tableOptions holds the flags of the jobs command.
type tableOptions struct {
	jobOptions
	sort                    textFlag
	reverse, asCSV, history bool
}

func jobsCommand(p *program) *cobra.Command {
	var o tableOptions
	var code codeOptions
	q := job.Query{Resume: true, CodeNews: true}
	cmd := &cobra.Command{
		Use:   "jobs [JOB...]",
		Short: "List your submitted jobs, with their progress and results",
		Long: "List your unfinished jobs and the last 100 that ended. One id gives that job's details.\n" +
			"JOB is an id, a range such as 3-7, or a name.",
		Example:           "  devtop jobs\n  devtop jobs lr --sort val_loss\n  devtop jobs lr --csv > results.csv\n  devtop jobs 17 --history",
		ValidArgsFunction: completeJobs(p, anyState),
	}
	cmd.Flags().BoolVarP(&q.All, "all", "a", false, "list every job that is remembered")
	code.addFlags(cmd.Flags())
	cmd.Flags().Var(&o.sort, "sort", "sort by `KEY`, smallest first: a metric, a parameter or a column")
	cmd.Flags().BoolVar(&o.reverse, "reverse", false, "sort with the largest first")
	cmd.Flags().Var((*statesFlag)(&q.States), "state", "only the jobs in these `STATES`, such as failed,running")
	cmd.Flags().BoolVar(&o.asCSV, "csv", false, "print CSV, with every parameter and metric")
	cmd.Flags().BoolVar(&o.history, "history", false, "print each metric over time")
	_ = cmd.RegisterFlagCompletionFunc("state", func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return continueList(typed, stateNames())
	})
	_ = cmd.RegisterFlagCompletionFunc("sort", func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		listing, _ := machine.First(forCompletion(p).Jobs(cmd.Context(), job.Query{Selection: job.Selection{Jobs: args}, MaxQueued: shownQueued}))
		return sortKeys(screen.JobKeys(listing.Jobs, listing.Time)), cobra.ShellCompDirectiveNoFileComp
	})
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		switch {
		case o.asCSV && o.asJSON:
			return usagef("give --csv or --json, and not both")
		case o.history:
			return printHistory(ctx, p, service, s, o)
		case code.given():
			return showCode(ctx, p, service, s, code, o.asJSON)
		}
		q.Selection = s
		return listJobs(ctx, p, service, q, o)
	})
}

func listJobs(ctx context.Context, p *program, service machine.Service, q job.Query, o tableOptions) error {
	if q.All = q.All || o.asCSV; !q.All && len(q.Jobs) == 0 && !o.asJSON {
		q.MaxQueued = shownQueued
	}
	listings, err := service.Jobs(ctx, q)
	if err := sortJobs(p, listings, o); err != nil {
		return err
	}
	if o.asCSV && len(listings) > 0 {
		err = cmp.Or(table.JobsCSV(p.stdout, listings), err)
	}
	for _, listing := range listings {
		place := ""
		if o.hosts != nil {
			place = " on " + listing.Host
		} else if q.Slurm || len(listing.Jobs) > 0 && !slices.ContainsFunc(listing.Jobs, func(j job.Job) bool { return j.SlurmJob == "" }) {
			place = " on Slurm"
		}
		if o.asJSON {
			err = cmp.Or(printJSON(p.stdout, listing), err)
		} else if !o.asCSV {
			err = cmp.Or(printListing(p, listing, q, place, plainName(o.sort.text)), err)
			p.printLines(codeLines(listing, o.hosts != nil)...)
		}
		p.warn(listing.Problems...)
	}
	return err
}

func printListing(p *program, listing job.Listing, q job.Query, place, sortedBy string) error {
	if listing.Simulated != "" {
		fmt.Fprintln(p.stdout, local.Simulated, "GPUs")
	}
	selectors, _ := job.ParseSelectors(q.Jobs) // the listing has checked them
	switch {
	case len(listing.Jobs) == 0 && len(q.States) > 0:
		fmt.Fprintf(p.stdout, "No job%s is in that state.\n", place)
		return nil
	case len(listing.Jobs) == 0:
		fmt.Fprintf(p.stdout, "No jobs%s. Start one with: devtop submit -- python train.py\n", place)
		return nil
	case len(selectors) == 1 && selectors[0].IsID():
		return table.Job(p.stdout, p.styles(), listing.Jobs[0], listing.Time)
	}
	if err := table.Jobs(p.stdout, p.styles(), listing, sortedBy); err != nil {
		return err
	}
	summary, hidden := job.Tally(listing.Counts)+place, -len(listing.Jobs)
	for _, count := range listing.Counts {
		hidden += count
	}
	if end, known := listing.EstimatedEnd.Get(); known {
		summary += "; ends about " + units.Clock(end, listing.Time)
	}
	if hidden > 0 {
		summary += fmt.Sprintf("; --all lists the other %d", hidden)
	}
	_, err := fmt.Fprintln(p.stdout, text.Clean(summary))
	return err
}
