package store

import (
	"fmt"

	"github.com/devtop/devtop/internal/job"
)

// Dependencies says how the jobs that a submission comes after stand.
type Dependencies struct {
	// Awaited is the first of them that has not ended, or 0.
	Awaited int
	// Broken says why they will never all be done, or is empty.
	Broken string
}

// Dependencies looks at the jobs that s comes after. A job that was retried counts as its
// replacement. The jobs in doomed, which may be nil, count as cancelled.
func (ix *Index) Dependencies(s *Submission, doomed map[int]bool) (d Dependencies) {
	for _, ids := range s.After {
		found := ix.Range(ids[0], ids[1])
		if len(found) <= ids[1]-ids[0] {
			return Dependencies{Broken: "a job that it comes after has no record"}
		}
		for _, e := range found {
			switch e = ix.Latest(e); {
			case doomed[e.ID]:
				return broken(e.ID, job.Cancelled)
			case e.State.Ended() && e.State != job.Done:
				return broken(e.ID, e.State)
			case e.State != job.Done && d.Awaited == 0:
				d.Awaited = e.ID
			}
		}
	}
	return d
}

func broken(id int, state job.State) Dependencies {
	return Dependencies{Broken: fmt.Sprintf("it comes after job %d, which %s", id, state.Past())}
}
