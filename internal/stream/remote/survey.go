package remote

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	surveyLimit = 20 * time.Second
	// batchWait is how long a host that has answered waits for others to be reported with.
	batchWait = 400 * time.Millisecond
)

// Answer is one host's snapshot, or the reason that there is none.
type Answer struct {
	Host     Host
	Snapshot devices.Snapshot
	Err      error
}

// Survey asks every host for one snapshot, and yields the answers in batches, each in the order
// of hosts, so that a slow host holds up no other. No ssh is left once the loop over it has ended.
func Survey(ctx context.Context, hosts []Host) iter.Seq[[]Answer] {
	return func(yield func([]Answer) bool) {
		var fetches sync.WaitGroup
		defer fetches.Wait()
		ctx, cancel := context.WithTimeoutCause(ctx, surveyLimit, fmt.Errorf("no answer in %s", units.Typed(surveyLimit)))
		defer cancel()
		answers := make(chan Answer, len(hosts))
		for _, host := range hosts {
			fetches.Go(func() {
				snapshot, err := Fetch(ctx, host)
				answers <- Answer{host, snapshot, err}
			})
		}
		for left := len(hosts); left > 0; {
			batch := nextBatch(answers, left)
			slices.SortFunc(batch, func(a, b Answer) int { return slices.Index(hosts, a.Host) - slices.Index(hosts, b.Host) })
			if left -= len(batch); !yield(batch) {
				return
			}
		}
	}
}

func nextBatch(answers <-chan Answer, most int) []Answer {
	batch := []Answer{<-answers}
	for enough := time.After(batchWait); len(batch) < most; {
		select {
		case answer := <-answers:
			batch = append(batch, answer)
		case <-enough:
			return batch
		}
	}
	return batch
}
