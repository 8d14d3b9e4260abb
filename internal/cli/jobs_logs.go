package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
)

const (
	followFlag = "follow"
	// maxJSONLogBytes is how much of a log's end goes into JSON.
	maxJSONLogBytes = 16 * units.MiB
)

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

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	var attempt int
	cmd := &cobra.Command{
		Use:               "logs ID",
		Short:             "Print a job's output and errors",
		Example:           "  devtop logs 17\n  devtop logs -f 17\n  devtop logs 17 --attempt 1",
		Args:              arguments(1, 1),
		ValidArgsFunction: onlyFirst(a.completeJobs(anyState)),
	}
	cmd.Flags().BoolVarP(&follow, followFlag, "f", false, "go on printing until the job has ended")
	cmd.Flags().IntVar(&attempt, "attempt", 0, "print the log of attempt `N`, and not the latest")
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) error {
		picked, err := jobs.Select(args)
		if err != nil {
			return err
		}
		j := picked[0]
		switch {
		case len(picked) > 1:
			return usagef("%s stands for %d jobs: give one id, such as %d", args[0], len(picked), j.ID)
		case follow && wantsJSON(cmd):
			return usagef("--json prints one object, so it cannot follow: use devtop wait first")
		case !cmd.Flags().Changed("attempt"):
			attempt = max(j.Attempts, 1)
		case attempt < 1 || attempt > j.Attempts:
			return usagef("job %d has no attempt %d: it has had %d", j.ID, attempt, j.Attempts)
		}
		if _, err := jobs.Resume(); err != nil {
			a.warn(err.Error())
		}
		if wantsJSON(cmd) {
			return a.printLogAsJSON(jobs, j, attempt)
		}
		if attempt > 1 && !cmd.Flags().Changed("attempt") {
			a.warn(fmt.Sprintf("this is attempt %d; --attempt %d prints the one before", attempt, attempt-1))
		}
		return a.printLog(cmd, jobs, j.ID, attempt, follow)
	})
}

// printLog prints an attempt's log, and with follow all that comes after, through later attempts.
func (a *app) printLog(cmd *cobra.Command, jobs *local.Jobs, id, attempt int, follow bool) error {
	var offset int64
	for began, told := time.Now(), false; ; {
		j, err := jobs.Brief(id) // before the log, so that an end means that the log is whole
		if err != nil {
			return err
		}
		if j.Attempts == 0 && (!told || j.State.Ended()) {
			a.warn(fmt.Sprintf("job %d has no log: it %s, and has not started", id, j.State.Past()))
			told = true
		}
		copied, err := copyLog(a.stdout, jobs, j, attempt, offset)
		switch offset += copied; {
		case err != nil || !follow:
			return err
		case attempt < j.Attempts:
			attempt, offset = attempt+1, 0
			a.warn(fmt.Sprintf("attempt %d starts here", attempt))
		case j.State.Ended():
			return nil
		default:
			if err := local.Pause(cmd.Context(), began); err != nil {
				return err
			}
		}
	}
}

func copyLog(to io.Writer, jobs *local.Jobs, j local.Brief, attempt int, offset int64) (int64, error) {
	log, err := os.Open(jobs.LogPath(j.ID, attempt))
	if errors.Is(err, fs.ErrNotExist) && (j.Attempts == 0 || !j.State.Ended()) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer log.Close()
	if _, err := log.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.Copy(to, log)
}

func (a *app) printLogAsJSON(jobs *local.Jobs, j local.Brief, attempt int) error {
	result := logResult{Version: job.Version, Simulated: a.simulated(), ID: j.ID, Attempt: min(attempt, j.Attempts), Log: jobs.LogPath(j.ID, attempt)}
	if info, err := os.Stat(result.Log); err == nil {
		result.Offset = max(info.Size()-maxJSONLogBytes, 0)
	}
	var content strings.Builder
	if _, err := copyLog(&content, jobs, j, attempt, result.Offset); err != nil {
		return err
	}
	result.Text = content.String()
	return printJSON(a, result)
}
