package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/ui/pages"
)

const sbatchFlag = "sbatch"

func (a *app) slurmJobs() *local.Jobs {
	client := slurmClient()
	return local.OnSlurm(&onslurm.Cluster{Dir: onslurm.DirIn(a.places().state, client), Client: client, Program: self.Path})
}

// slurmTask runs a job on its node, given the arguments of a batch script.
func (a *app) slurmTask(dir, firstID string) error {
	first, err := strconv.Atoi(firstID)
	if err != nil {
		return err
	}
	a.settings, _, _ = config.Load(pages.Keys()) // a broken file gives the defaults, and must not stop jobs
	code, err := (&onslurm.Cluster{Dir: dir, Client: slurmClient()}).RunTask(first, a.open, a.settings.Notify)
	return cmp.Or[error](err, exitStatus(code))
}

// jobStores returns this host's jobs and the cluster's, without either if it has none.
// Only a user who has submitted to Slurm pays for looking there.
func (a *app) jobStores() []*local.Jobs {
	here := a.localJobs()
	if _, err := os.Stat(filepath.Join(a.places().state, onslurm.StoresDir)); err != nil {
		return []*local.Jobs{here}
	}
	switch there := a.slurmJobs(); {
	case !there.Exists():
		return []*local.Jobs{here}
	case !here.Exists():
		return []*local.Jobs{there}
	default:
		return []*local.Jobs{here, there}
	}
}

// eachStore calls run for each store with the jobs that are named in it, or for all if none is named.
func (a *app) eachStore(cmd *cobra.Command, named []string, run func(jobs *local.Jobs, named []string) error) error {
	stores := a.jobStores()
	if only, _ := cmd.Flags().GetBool(slurmFlag); only {
		stores = []*local.Jobs{a.slurmJobs()}
	}
	for _, jobs := range stores {
		defer jobs.Close()
	}
	if len(stores) == 1 || len(named) > 0 && len(job.Words(named)) == 0 {
		return run(stores[0], named)
	}
	shares := make([][]string, len(stores))
	for _, word := range job.Words(named) {
		found := false
		for i, jobs := range stores {
			if _, err := jobs.Select([]string{word}); err == nil {
				shares[i], found = append(shares[i], word), true
			}
		}
		if !found { // which gives the error before anything is changed
			shares[0] = append(shares[0], word)
		}
	}
	var outcome error
	for i, jobs := range stores {
		if len(named) > 0 && len(shares[i]) == 0 {
			continue
		}
		err := run(jobs, shares[i])
		if _, onlyStatus := errors.AsType[exitStatus](err); err != nil && !onlyStatus {
			return err
		}
		outcome = cmp.Or(outcome, err)
	}
	return outcome
}

func (a *app) submitToSlurm(cmd *cobra.Command, flags submitFlags, argv []string) error {
	onCPU := len(flags.Devices) == 1 && strings.EqualFold(strings.TrimSpace(flags.Devices[0]), "cpu")
	if i := slices.IndexFunc([]string{"share", "min-free", "timeout"}, cmd.Flags().Changed); i >= 0 || len(flags.Devices) > 0 && !onCPU {
		return usagef("Slurm chooses the GPUs and the time, so --slurm takes no --share, --min-free or --timeout, and no -d but -d cpu; " +
			"for a kind of GPU, try --sbatch '--gres=gpu:h100:1'")
	}
	if a.demo {
		return usagef("the demo cannot run jobs on its simulated Slurm: leave out --slurm")
	}
	typed, _ := cmd.Flags().GetStringArray(sbatchFlag)
	sbatch, err := onslurm.ParseFlags(typed)
	if err != nil {
		return err
	}
	order, err := a.order(cmd, flags, argv)
	if err != nil {
		return err
	}
	order.Slurm, order.Want = &store.Slurm{Flags: sbatch}, store.Want{Count: flags.Count, CPU: onCPU}
	ctx, stop := interruptible(cmd.Context()) // so that it takes back what Slurm has by then
	defer stop()
	jobs := a.slurmJobs()
	defer jobs.Close()
	receipt, err := jobs.Submit(ctx, order)
	if err != nil {
		return err
	}
	a.warn(receipt.Warnings...)
	return a.printNewJobs(cmd, jobs, receipt.IDs)
}

// findJobs lists the jobs that a word names, from the first store that has any.
func (a *app) findJobs(ctx context.Context, word string) (listing job.Listing, err error) {
	for _, jobs := range a.jobStores() {
		listing, err = jobs.List(ctx, job.Query{Jobs: []string{word}})
		if _ = jobs.Close(); err == nil {
			break
		}
	}
	return listing, err
}

// runningOnSlurm returns Slurm's id for the submitted job that a word names, if it runs there now.
func (a *app) runningOnSlurm(ctx context.Context, word string) string {
	if word == "" {
		return ""
	}
	if listing, _ := a.findJobs(ctx, word); len(listing.Jobs) == 1 && listing.Jobs[0].State == job.Running {
		return listing.Jobs[0].SlurmJob
	}
	return ""
}
