package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
)

const keptByDefault = 30 * 24 * time.Hour

// changedResult is the JSON of a command that acts on jobs: their ids, and those that still exist.
type changedResult struct {
	job.Listing
	IDs []int `json:"ids"`
}

func (a *app) printChanged(jobs *local.Jobs, ids []int) error {
	listing, err := jobs.Describe(ids)
	if err != nil {
		return err
	}
	return printJSON(a, changedResult{listing, append([]int{}, ids...)})
}

// reportChange prints "cancelled 5 jobs: 3-7", or the JSON.
func (a *app) reportChange(cmd *cobra.Command, jobs *local.Jobs, ids []int, verb string) error {
	switch {
	case wantsJSON(cmd):
		return a.printChanged(jobs, ids)
	case len(ids) == 0:
		a.printLine(verb + " no job")
	case len(ids) == 1:
		a.printLine(fmt.Sprint(verb, " job ", ids[0]))
	default:
		a.printLine(fmt.Sprintf("%s %d jobs: %s", verb, len(ids), units.Ranges(ids)))
	}
	return nil
}

func (a *app) retryCommand() *cobra.Command {
	var failed bool
	cmd := &cobra.Command{
		Use:               "retry {JOB... | --failed}",
		Short:             "Queue ended jobs again, and print their new ids",
		Long:              "Queue ended jobs again as new jobs, with the directory and environment that they had.",
		Example:           "  devtop retry 17\n  devtop retry lr --failed\n  devtop retry --failed",
		ValidArgsFunction: a.completeJobs(job.State.Ended),
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "only jobs that failed, timed out or were lost, and were not retried before")
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) error {
		if len(args) == 0 && !failed {
			return usagef("say which jobs: devtop retry 17, or devtop retry --failed")
		}
		named, err := jobs.Select(args)
		if err != nil {
			return err
		}
		picked := slices.DeleteFunc(slices.Clone(named), func(b local.Brief) bool {
			return b.Replaced || !b.State.Ended() || failed && !b.State.WentWrong()
		})
		if len(picked) == 0 && failed {
			a.warn("there is no failed job to retry")
		} else if len(picked) == 0 {
			picked = named // they stand for their replacements, or the error says why not
		}
		ids, err := jobs.Retry(cmd.Context(), briefIDs(picked))
		if err != nil {
			return err
		}
		return a.printNewJobs(cmd, jobs, ids)
	})
}

func (a *app) bumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "bump JOB...",
		Short:             "Move queued jobs to the front of your own",
		Long:              "Move queued jobs to the front of your own jobs. Other users' turns stay as they are.",
		Example:           "  devtop bump 42",
		Args:              arguments(1, -1),
		ValidArgsFunction: a.completeJobs(func(s job.State) bool { return s == job.Queued }),
	}
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) error {
		picked, err := jobs.Select(args)
		if err == nil {
			err = jobs.Bump(cmd.Context(), briefIDs(picked))
		}
		if err != nil {
			return err
		}
		return a.reportChange(cmd, jobs, briefIDs(slices.DeleteFunc(picked, func(b local.Brief) bool { return b.State != job.Queued })), "bumped")
	})
}

// ageFlag is a duration that may also be 0.
type ageFlag struct{ durationFlag }

func (f *ageFlag) String() string { return cmp.Or(f.durationFlag.String(), "0") }

func (f *ageFlag) Set(typed string) error {
	if f.durationFlag = 0; slices.Contains([]string{"0", "0s", "0m", "0h", "0d"}, strings.ToLower(strings.TrimSpace(typed))) {
		return nil
	}
	return f.durationFlag.Set(typed)
}

func (a *app) cleanCommand() *cobra.Command {
	var older ageFlag
	cmd := &cobra.Command{
		Use:   "clean [JOB...]",
		Short: "Delete ended jobs, with their logs and environments",
		Long: "Delete those jobs, or with none named all that ended over 30 days ago.\n" +
			"It keeps unfinished jobs, and those that one of them comes after.",
		Example:           "  devtop clean\n  devtop clean lr\n  devtop clean --older 0",
		ValidArgsFunction: a.completeJobs(job.State.Ended),
	}
	cmd.Flags().Var(&older, "older", "only jobs that ended longer ago than this, such as 7d; 0 is all")
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) error {
		age := time.Duration(older.durationFlag)
		if len(args) == 0 && !cmd.Flags().Changed("older") {
			age = keptByDefault
		}
		cleaned, err := jobs.Clean(args, age)
		if err != nil {
			return err
		}
		if cleaned.Needed > 0 {
			a.warn("kept " + text.Count(cleaned.Needed, "job") + " that an unfinished one comes after")
		}
		if cleaned.Unfinished > 0 && len(args) > 0 {
			a.warn("kept " + text.Count(cleaned.Unfinished, "unfinished job"))
		}
		return a.reportChange(cmd, jobs, cleaned.IDs, "deleted")
	})
}
