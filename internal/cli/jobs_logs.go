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

// chunkBytes is how much of a log is asked for at once.
const chunkBytes = 4 * units.MiB

type logResult struct {
	Version   int    `json:"version"`
	Simulated string `json:"simulated,omitempty"`
	ID        int    `json:"id"`
	Attempt   int    `json:"attempt"`
	Log       string `json:"log"`
	// Offset is where Text starts in the log.
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
}

// logOptions holds the flags of the logs command.
type logOptions struct {
	jobOptions
	lineFilter
	follow  bool
	attempt int
}

func logsCommand(p *program) *cobra.Command {
	var o logOptions
	cmd := &cobra.Command{
		Use:   "logs JOB...",
		Short: "Print the output and errors of jobs",
		Long: "Print a job's log as it was written. For several jobs, or with -n or --grep, print the lines that a terminal\n" +
			"would show: a progress bar is one line.",
		Example:           "  devtop logs -f 17\n  devtop logs lr -n 1\n  devtop logs lr --grep warning",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, anyState),
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "go on printing until the jobs have ended")
	cmd.Flags().Var((*countFlag)(&o.attempt), "attempt", "print the log of attempt `N`, and not the latest")
	cmd.Flags().VarP((*countFlag)(&o.last), "lines", "n", "only the last `N` lines of each job")
	cmd.Flags().StringVar(&o.grep, "grep", "", "only the lines that have this `TEXT`, in any case")
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		o.grep = strings.ToLower(o.grep)
		return printLogs(ctx, p, service, s, o)
	})
}

func printLogs(ctx context.Context, p *program, service machine.Service, s job.Selection, o logOptions) error {
	if o.follow && o.asJSON {
		return usagef("--json prints one object for a job, so it cannot follow: use devtop wait first")
	}
	whole := o.lineFilter == lineFilter{}
	if selectors, _ := job.ParseSelectors(s.Jobs); !whole || len(selectors) != 1 || !selectors[0].IsID() {
		listing, err := machine.First(service.Jobs(ctx, job.Query{Selection: s, Resume: true}))
		if err != nil {
			return err
		} else if !whole || len(listing.Jobs) != 1 {
			return printLogLines(ctx, p, service, listing.Jobs, o)
		}
	}
	q := job.LogQuery{Selection: s, Attempt: o.attempt, Resume: true}
	if o.asJSON {
		return printLogAsJSON(ctx, p, service, q)
	}
	return printLog(ctx, p, service, q, o.follow)
}

func printLogAsJSON(ctx context.Context, p *program, service machine.Service, q job.LogQuery) error {
	q.Offset = -job.MaxChunkBytes
	chunk, err := service.Log(ctx, q)
	if err != nil {
		return err
	}
	return printJSON(p.stdout, logResult{job.Version, p.here.Mark(), chunk.ID, chunk.Attempt, chunk.Path, chunk.Offset, string(chunk.Data)})
}

// printLog prints an attempt's log, and with follow all that comes after, through later attempts.
func printLog(ctx context.Context, p *program, service machine.Service, q job.LogQuery, follow bool) error {
	q.Bytes = chunkBytes
	for began, first := time.Now(), true; ; first = false {
		chunk, err := service.Log(ctx, q)
		if err != nil {
			return err
		}
		switch {
		case chunk.Attempts == 0 && (first || chunk.State.Ended()):
			p.warn(fmt.Sprintf("job %d has no log: it %s, and has not started", chunk.ID, chunk.State.Past()))
		case first && q.Attempt == 0 && chunk.Attempt > 1:
			p.warn(fmt.Sprintf("this is attempt %d; --attempt %d prints the one before", chunk.Attempt, chunk.Attempt-1))
		}
		if _, err := p.stdout.Write(chunk.Data); err != nil {
			return err
		}
		wasCut := chunk.Size < q.Offset
		q.Selection, q.Resume = job.WithID(chunk.ID), false
		q.Attempt, q.Offset = chunk.Attempt, chunk.Next()
		switch {
		case wasCut && follow:
			p.warn("the log was cut short, so this is its start again")
			q.Offset = 0
		case len(chunk.Data) == chunkBytes:
		case !follow:
			return nil
		case chunk.Attempt < chunk.Attempts:
			q.Attempt, q.Offset = chunk.Attempt+1, 0
			p.warn(fmt.Sprintf("attempt %d starts here", q.Attempt))
		case chunk.State.Ended():
			return nil
		default:
			if err := job.Pause(ctx, began); err != nil {
				return err
			}
		}
	}
}
