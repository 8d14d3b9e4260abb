package cli

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
)

// shownFailures is how many jobs that are not done get a line of their own when the wait is over.
const shownFailures = 10

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [JOB...]",
		Short: "Wait until jobs have ended",
		Long: "Wait until those jobs, or all that devtop remembers, have ended. It exits with 0 if all are done, and else with 1.\n" +
			"A job that was retried counts as its replacement. Ctrl-C ends the wait, and not the jobs.",
		Example:           "  devtop wait lr && python plot.py\n  devtop wait $(devtop submit -f sweep.txt)",
		ValidArgsFunction: a.completeJobs(anyState),
	}
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) error {
		picked, err := jobs.Select(args)
		if err != nil {
			return err
		}
		ids, err := a.awaitJobs(cmd, jobs, briefIDs(picked))
		if err != nil {
			return err
		}
		listing, err := jobs.Describe(ids)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			err = printJSON(a, changedResult{listing, ids})
		} else {
			a.printEnds(listing)
		}
		if err == nil && listing.Counts[job.Done] < len(ids) {
			return exitStatus(exitFailed)
		}
		return err
	})
}

// awaitJobs waits, with a live line on a terminal, and tells of each problem once.
func (a *app) awaitJobs(cmd *cobra.Command, jobs *local.Jobs, ids []int) ([]int, error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	var told []string
	shown, muted := "", a.styles(a.stderr).Muted
	show := func(line string) {
		if width, _, _ := term.GetSize(syscall.Stderr); line != shown && width > 1 && audienceOfStderr() == watching {
			fmt.Fprint(a.stderr, "\r", muted.Render(ansi.Truncate(line, width-1, "...")), ansi.EraseLineRight)
			shown = line
		}
	}
	defer show("")
	return jobs.Wait(ctx, ids, func(p local.Progress) {
		for _, problem := range p.Problems {
			if !slices.Contains(told, problem) {
				show("")
				a.warn(problem)
				told = append(told, problem)
			}
		}
		line := a.prefix() + job.Tally(p.Counts)
		if p.Left >= time.Second {
			line += "; about " + units.Span(p.Left) + " left"
		}
		show(line)
	})
}

func (a *app) printEnds(listing job.Listing) {
	shown := 0
	for _, j := range listing.Jobs {
		if j.State != job.Done && shown < shownFailures {
			a.printLine(j.Sentence())
			shown++
		}
	}
	if len(listing.Jobs) == 0 {
		a.warn("there are no jobs to wait for")
	} else if len(listing.Jobs) > 1 || shown == 0 {
		a.printLine(job.Tally(listing.Counts))
	}
}

func briefIDs(briefs []local.Brief) []int {
	ids := make([]int, len(briefs))
	for i, b := range briefs {
		ids[i] = b.ID
	}
	return ids
}
