package remote

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
)

const (
	// Hosts often share a jump host, whose sshd takes 10 logins at once. So only this many start
	// together, and each makes room when it has answered or had loginTime.
	loginsAtOnce = 8
	loginTime    = 300 * time.Millisecond
	// A login that sshd dropped is tried again for this long.
	droppedRetryTime = 30 * time.Second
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
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		answers := make(chan Answer, len(hosts))
		fetches.Go(func() {
			logins := make(chan struct{}, loginsAtOnce)
			for _, host := range hosts {
				logins <- struct{}{}
				makeRoom := sync.OnceFunc(func() { <-logins })
				fetches.Go(func() {
					defer makeRoom()
					defer time.AfterFunc(loginTime, makeRoom).Stop()
					snapshot, err := Fetch(ctx, host)
					answers <- Answer{host, snapshot, err}
				})
			}
		})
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

// retryDropped calls connect again while sshd drops it. The pauses grow and vary, so that commands
// which were started together spread out.
func retryDropped(ctx context.Context, connect func() error) error {
	deadline := time.Now().Add(droppedRetryTime)
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := connect()
		if !errors.Is(err, errDropped) || time.Now().After(deadline) {
			return err
		}
		if clock.Sleep(ctx, pause/2+rand.N(pause)) != nil {
			return context.Cause(ctx)
		}
	}
}
