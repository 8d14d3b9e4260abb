package manage

import (
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/store"
)

// History returns the metrics of the named jobs over time.
func (j *Jobs) History(named []string) (histories []job.History, err error) {
	err = j.read(func(index *store.Index) error {
		picked, err := pick(index, named)
		if len(picked) > job.MaxHistories {
			return job.Invalidf("that stands for %d jobs, and a history is of %d at most", len(picked), job.MaxHistories)
		}
		for _, e := range store.Ordered(picked) {
			history := job.History{Version: job.Version, ID: e.ID, Series: []joblog.Series{}}
			if e.Attempts > 0 && !e.State.Waits() {
				history.Series = append(history.Series, j.store.Results(e.ID, e.Attempts).History().Series...)
			}
			histories = append(histories, history)
		}
		return err
	})
	return histories, err
}
