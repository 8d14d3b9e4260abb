package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/tree"
)

// cancelTimeout is well past the time that a job has before KILL.
const cancelTimeout = 4 * tree.Grace

func (a *app) cancelCommand() *cobra.Command {
	var queued, all bool
	cmd := &cobra.Command{
		Use:   "cancel {JOB... | --queued | --all}",
		Short: "Take jobs out of the queue, or end them",
		Long: "Take queued jobs out of the queue. Then send TERM to every process of the running ones,\n" +
			"and KILL after 10 s. It returns when they have ended.\n" +
			"JOB is an id, a range, a name, or the id that devtop queue shows for one of your runs.",
		Example:           "  devtop cancel 17\n  devtop cancel lr\n  devtop cancel --queued",
		ValidArgsFunction: a.completeJobs(func(s job.State) bool { return !s.Ended() }),
	}
	cmd.Flags().BoolVar(&queued, "queued", false, "cancel all your jobs that have not started")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "cancel all your submitted jobs")
	return a.jobCommand(cmd, func(cmd *cobra.Command, jobs *local.Jobs, args []string) (err error) {
		var ids []int
		var runs map[string]tree.Tree
		switch {
		case len(args) == 0 && !queued && !all:
			return usagef("say which jobs: devtop cancel 17, devtop cancel --queued or devtop cancel --all")
		case len(args) > 0 && (queued || all) || queued && all:
			return usagef("give only one of JOB, --queued and --all")
		case all:
			ids, err = jobs.CancelAll(job.Queued, job.Running)
		case queued:
			ids, err = jobs.CancelAll(job.Queued)
		default:
			if ids, runs, err = a.findCancelled(jobs, args); err == nil {
				err = jobs.Cancel(cmd.Context(), ids)
			}
		}
		if err != nil {
			return err
		}
		var ending errgroup.Group
		for _, run := range runs {
			ending.Go(func() error { return run.End(tree.Grace) })
		}
		ending.Go(func() error { return awaitCancelled(cmd.Context(), jobs, ids) })
		if err := ending.Wait(); err != nil {
			return err
		}
		for id := range runs {
			if !wantsJSON(cmd) {
				a.printLine("cancelled " + id)
			}
		}
		if len(ids) == 0 && len(runs) > 0 && !wantsJSON(cmd) {
			return nil
		}
		return a.reportChange(cmd, jobs, ids, "cancelled")
	})
}

// findCancelled returns the unfinished jobs that were named, and the runs, by their ids in the queue.
func (a *app) findCancelled(jobs *local.Jobs, args []string) (ids []int, runs map[string]tree.Tree, err error) {
	if _, err := job.ParseSelectors(args); err != nil {
		return nil, nil, err
	}
	var named []string
	runs = map[string]tree.Tree{}
	for _, word := range job.Words(args) {
		if !lockfile.IsID(word) {
			named = append(named, word)
		} else if id := jobHolding(jobs, word); id > 0 {
			named = append(named, fmt.Sprint(id))
		} else if runs[word], err = keeper.FindOwn(lockfile.At(a.places().locks), word); err != nil {
			return nil, nil, err
		} else if procinfo.Title(runs[word].Root.PID) == tree.RunnerTitle {
			return nil, nil, usagef("%s stands for your submitted jobs: see devtop jobs, and cancel those", word)
		}
	}
	if len(named) == 0 {
		return nil, runs, nil
	}
	picked, err := jobs.Select(named)
	if len(picked) == 1 && picked[0].State.Ended() {
		a.warn(fmt.Sprintf("job %d has ended already: it %s", picked[0].ID, picked[0].State.Past()))
	}
	return briefIDs(slices.DeleteFunc(picked, func(b local.Brief) bool { return b.State.Ended() })), runs, err
}

// jobHolding returns the submitted job whose hold has that id in the queue, or 0.
func jobHolding(jobs *local.Jobs, typed string) int {
	for claim, j := range jobs.ByClaim() {
		if (lockfile.Record{ID: claim}).HasID(typed) {
			return j.ID
		}
	}
	return 0
}

func awaitCancelled(ctx context.Context, jobs *local.Jobs, ids []int) error {
	ctx, cancel := context.WithTimeoutCause(ctx, cancelTimeout, fmt.Errorf("some jobs have not ended after %v: see devtop jobs", cancelTimeout))
	defer cancel()
	_, err := jobs.Wait(ctx, ids, func(local.Progress) {})
	return err
}
