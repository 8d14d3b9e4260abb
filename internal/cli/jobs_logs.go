package cli

import (
	"context"
	"fmt"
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

func logsCommand(p *program) *cobra.Command {
	var o jobOptions
	var follow bool
	q := job.LogQuery{Resume: true}
	cmd := &cobra.Command{
		Use:               "logs ID",
		Short:             "Print a job's output and errors",
		Example:           "  devtop logs 17\n  devtop logs -f 17\n  devtop logs 17 --attempt 1",
		Args:              arguments(1, 1),
		ValidArgsFunction: onlyFirst(completeJobs(p, anyState)),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the job has ended")
	cmd.Flags().Var((*countFlag)(&q.Attempt), "attempt", "print the log of attempt `N`, and not the latest")
	return o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) error {
		switch q.Selection = s; {
		case follow && o.asJSON:
			return usagef("--json prints one object, so it cannot follow: use devtop wait first")
		case o.asJSON:
			return printLogAsJSON(ctx, p, service, q)
		}
		return printLog(ctx, p, service, q, follow)
	})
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
