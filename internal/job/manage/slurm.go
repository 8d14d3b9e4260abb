package manage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/store"
)

// OnSlurm returns the user's jobs on a cluster, where Slurm takes the runner's place.
func OnSlurm(cluster *onslurm.Cluster, warn func(string)) *Jobs {
	jobs := cluster.Store()
	return &Jobs{slurm: cluster, warn: warn, store: jobs, index: jobs.Index()}
}

// Exists reports whether a job has ever been submitted.
func (j *Jobs) Exists() bool { return j.store.Dir != "" && j.store.Exists() }

// reserve returns the first of count new ids. A host's jobs and a cluster's never share one, so
// that a command can tell which is meant.
func (j *Jobs) reserve(w *store.Writer, count int) (int, error) {
	others := onslurm.StoresDir
	if j.slurm != nil {
		others = storesDir
	}
	dirs, _ := filepath.Glob(filepath.Join(j.store.Dir, "..", "..", others, "*"))
	if j.slurm == nil {
		renamed, _ := OtherHosts(filepath.Join(j.store.Dir, "..", ".."))
		for _, c := range renamed {
			dirs = append(dirs, string(c))
		}
	}
	above := 0
	for _, dir := range dirs {
		last, _ := store.Store{Dir: dir}.LastID() // a store that cannot be read shows no job either
		above = max(above, last)
	}
	return w.Reserve(count, above)
}

func (j *Jobs) submitToSlurm(ctx context.Context, o Order) (ids []int, err error) {
	err = j.read(func(index *store.Index) error {
		w, err := j.lock()
		if err != nil {
			return err
		}
		defer w.Close()
		first, err := j.prepare(w, &o, slurm.Outside(JobEnv(o.Env)).List())
		if err != nil {
			return err
		}
		ids = consecutive(first, len(o.Commands))
		warnings, err := j.slurm.Submit(ctx, w, index, first, o.Submission, o.Commands, store.Lines{})
		if err == nil {
			j.warnOf(append(o.Notes, warnings...))
		}
		return err
	})
	if err != nil && !errors.Is(err, devices.ErrInvalid) {
		err = fmt.Errorf("nothing was queued: %w", err)
	}
	return ids, err
}

// retryOnSlurm hands over one submission after the other, since a later one may come after an earlier.
func (j *Jobs) retryOnSlurm(ctx context.Context, w *store.Writer, index *store.Index, parts []repeat) error {
	for i, part := range parts {
		_, err := j.slurm.Submit(ctx, w, index, part.first, part.submission, part.commands, part.retried)
		if err = errors.Join(err, index.Refresh()); err != nil && i > 0 {
			return fmt.Errorf("only jobs %d to %d were queued: %w", parts[0].first, part.first-1, err)
		} else if err != nil {
			return fmt.Errorf("nothing was queued: %w", err)
		}
	}
	return nil
}
