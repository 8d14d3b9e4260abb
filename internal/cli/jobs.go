package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/overssh"
)

// shownQueued is how many queued jobs the table has, unless jobs are named or all are asked for.
const shownQueued = 100

func (a *app) jobsCommand() *cobra.Command {
	var all, control bool
	cmd := &cobra.Command{
		Use:   "jobs [JOB...]",
		Short: "List your submitted jobs, and how each ended",
		Long: "List your unfinished jobs and the last 100 that ended. One id gives that job's details.\n" +
			"JOB is an id, a range such as 3-7, or a name.",
		Example:           "  devtop jobs\n  devtop jobs 17\n  devtop jobs lr --json | jq '.jobs[].peak_memory_bytes'",
		ValidArgsFunction: a.completeJobs(anyState),
		RunE: func(cmd *cobra.Command, args []string) error {
			if control {
				jobs := a.jobService(nil)
				defer jobs.Close()
				return overssh.Serve(cmd.Context(), jobs, os.Stdin, a.stdout)
			}
			query := job.Query{Jobs: args, All: all, Resume: true}
			if !all && len(args) == 0 && !wantsJSON(cmd) {
				query.MaxQueued = shownQueued
			}
			hosts, err := a.hosts(cmd)
			if err != nil {
				return err
			} else if hosts == nil {
				return a.eachStore(cmd, args, func(jobs *local.Jobs, named []string) error {
					query.Jobs = named
					return a.listJobs(cmd, jobs, jobs.Where(), query)
				})
			}
			var failures []error
			for i := range hosts {
				jobs := a.jobService(&hosts[i])
				err := a.listJobs(cmd, jobs, " on "+hosts[i].Name, query)
				if _ = jobs.Close(); err != nil {
					failures = append(failures, onHost(hosts[i].Name, err))
				}
			}
			return errors.Join(failures...)
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every job that is remembered")
	cmd.Flags().BoolVar(&control, overssh.ControlFlag, false, "answer another devtop's requests on standard input")
	cmd.Flags().Lookup(overssh.ControlFlag).Hidden = true
	addJobFlags(cmd)
	return cmd
}

func (a *app) listJobs(cmd *cobra.Command, jobs job.Service, where string, query job.Query) error {
	listing, err := jobs.List(cmd.Context(), query)
	if err != nil {
		return err
	}
	defer a.warn(listing.Problems...)
	if wantsJSON(cmd) {
		return printJSON(a, listing)
	}
	if listing.Simulated != "" {
		fmt.Fprintln(a.stdout, simulatedMark, "GPUs")
	}
	selectors, _ := job.ParseSelectors(query.Jobs) // the listing has checked them
	switch {
	case len(listing.Jobs) == 0:
		fmt.Fprintf(a.stdout, "No jobs%s. Start one with: devtop submit -- python train.py\n", where)
		return nil
	case len(selectors) == 1 && selectors[0].IsID():
		return table.Job(a.stdout, a.styles(a.stdout), listing.Jobs[0], listing.Time)
	}
	if err := table.Jobs(a.stdout, a.styles(a.stdout), listing); err != nil {
		return err
	}
	summary, hidden := job.Tally(listing.Counts)+where, -len(listing.Jobs)
	for _, count := range listing.Counts {
		hidden += count
	}
	if hidden > 0 {
		summary += fmt.Sprintf("; --all lists the other %d", hidden)
	}
	_, err = fmt.Fprintln(a.stdout, text.Clean(summary))
	return err
}
