package cli

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen"
)

// shownFailures is how many jobs that are not done get a line of their own when the wait is over.
const shownFailures = 10

func waitCommand(p *program) *cobra.Command {
	var o jobOptions
	cmd := &cobra.Command{
		Use:   "wait [JOB...]",
		Short: "Wait until jobs have ended",
		Long: "Wait until those jobs, or your latest, have ended. It exits with 0 if all are done, and else with 1.\n" +
			"A job that was retried counts as its replacement. Ctrl-C ends the wait, and not the jobs.",
		Example:           "  devtop wait lr && python plot.py\n  devtop wait $(devtop submit -f sweep.txt)",
		ValidArgsFunction: completeJobs(p, anyState),
	}
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		return untilSignal(ctx, func(ctx context.Context) error { return wait(ctx, p, service, s, o.asJSON) })
	})
}

func wait(ctx context.Context, p *program, service machine.Service, s job.Selection, asJSON bool) error {
	line := progressLine{program: p}
	listing, err := service.Wait(ctx, s, line.show)
	if line.draw(""); err != nil {
		return err
	}
	if len(listing.Jobs) == 0 {
		line.show(job.Progress{Problems: listing.Problems})
		line.draw("")
	}
	if asJSON {
		result := changedResult{listing, []int{}}
		for _, j := range listing.Jobs {
			result.IDs = append(result.IDs, j.ID)
		}
		err = printJSON(p.stdout, result)
	} else {
		printEnds(p, listing)
	}
	if err == nil && listing.Counts[job.Done] < len(listing.Jobs) {
		return exitStatus(machine.ExitFailed)
	}
	return err
}

// progressLine is a live line on a terminal. It tells of each problem once.
type progressLine struct {
	*program
	drawn string
	told  []string
}

func (l *progressLine) show(progress job.Progress) {
	for _, problem := range progress.Problems {
		if !slices.Contains(l.told, problem) {
			l.draw("")
			l.warn(problem)
			l.told = append(l.told, problem)
		}
	}
	line := l.prefix() + job.Tally(progress.Counts)
	if progress.Left >= time.Second {
		line += "; about " + units.Span(progress.Left) + " left"
	}
	l.draw(line)
}

func (l *progressLine) draw(line string) {
	if width, _, _ := term.GetSize(syscall.Stderr); line != l.drawn && width > 1 && audienceOfStderr() == watching {
		fmt.Fprint(l.stderr, "\r", l.stylesFor(syscall.Stderr).Render(screen.Muted, ansi.Truncate(line, width-1, "...")), ansi.EraseLineRight)
		l.drawn = line
	}
}

func printEnds(p *program, listing job.Listing) {
	shown := 0
	for _, j := range listing.Jobs {
		if (j.State != job.Done || j.Diverged != nil) && j.State.Ended() && shown < shownFailures {
			p.printLines(j.Sentence())
			shown++
		}
	}
	if len(listing.Jobs) == 0 {
		p.warn("there are no jobs to wait for")
	} else if len(listing.Jobs) > 1 || shown == 0 {
		p.printLines(job.Tally(listing.Counts))
	}
	if best := job.BestWords(listing.Jobs); best != "" {
		p.printLines(best)
	}
}
