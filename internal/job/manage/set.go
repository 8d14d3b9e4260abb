package manage

import (
	"context"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Set changes jobs that have not ended, and returns the ids of those that it has changed.
func (j *Jobs) Set(ctx context.Context, named []string, changes job.Changes) (ids []int, err error) {
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := index.Select(named)
		if len(picked) == 0 {
			return err
		}
		var lines store.Lines
		if changes.NewCode {
			if ids, err = j.newCode(ctx, w, index, picked, &lines); err != nil {
				return err
			}
		}
		return w.Append(lines)
	})
	return ids, err
}
