package why

import (
	"context"
	"time"

	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/recording"
)

// Replay adds a whole recording, or only its end if last is above zero.
func (q *Question) Replay(ctx context.Context, r *recording.Recording, last time.Duration) (Report, error) {
	const indexPoll = 10 * time.Millisecond
	frames, complete := r.Len()
	for ; !complete; frames, complete = r.Len() {
		if err := clock.Sleep(ctx, indexPoll); err != nil {
			return Report{}, err
		}
	}
	first := 0
	if last > 0 {
		first = r.Search(r.Time(frames - 1).Add(-last))
	}
	for i := first; i < frames && ctx.Err() == nil; i++ {
		snapshot, err := r.Frame(i)
		if err != nil {
			continue // the recording's warnings name it
		}
		snapshot.Time = r.Time(i).UTC()
		if err := q.Add(&snapshot); err != nil {
			return Report{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	return q.Report()
}
