package runner

import (
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// pauseFailing pauses the rest of each sweep that has had its --max-failures.
func (r *runner) pauseFailing(w *store.Writer) error {
	var lines store.Lines
	for _, e := range r.index.Unfinished() {
		if failures := e.Batch.Failures(); e.State == job.Queued && failures > 0 {
			if s, _ := r.index.Submission(e.Batch); s.MaxFailures > 0 && failures >= s.MaxFailures {
				lines.Pause(e.ID, failures)
			}
		}
	}
	if lines.Empty() {
		return nil
	}
	return commit(w, r.index, lines)
}
