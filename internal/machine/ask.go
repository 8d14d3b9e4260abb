package machine

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"
)

const (
	// Hosts often share a jump host, whose sshd takes 10 logins at once. So only this many start
	// together, and each makes room when it has answered or had loginTime.
	loginsAtOnce = 8
	loginTime    = 300 * time.Millisecond
	// batchWait is how long a host that has answered waits for others to be reported with.
	batchWait = 400 * time.Millisecond
)

// Answer is what one host of a fleet said.
type Answer[T any] struct {
	// Index is the host's place in the fleet.
	Index int
	Host  string
	Value T
	// Err starts with the host's name.
	Err error
}

// askEach asks the hosts side by side, and yields the answers in batches, each in the order of the
// hosts, so that a slow host holds up no other. No question is left once the loop over it has ended.
func askEach[T any](ctx context.Context, hosts []Member, ask func(context.Context, Member) (T, error)) iter.Seq[[]Answer[T]] {
	return func(yield func([]Answer[T]) bool) {
		var asking sync.WaitGroup
		defer asking.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		answers := make(chan Answer[T], len(hosts))
		asking.Go(func() {
			logins := make(chan struct{}, loginsAtOnce)
			for i, host := range hosts {
				logins <- struct{}{}
				makeRoom := sync.OnceFunc(func() { <-logins })
				asking.Go(func() {
					defer makeRoom()
					defer time.AfterFunc(loginTime, makeRoom).Stop()
					value, err := ask(ctx, host)
					answers <- Answer[T]{i, host.Name, value, host.named(err)}
				})
			}
		})
		for left := len(hosts); left > 0; {
			batch := nextBatch(answers, left)
			if left -= len(batch); !yield(inOrder(batch)) {
				return
			}
		}
	}
}

func nextBatch[T any](answers <-chan T, most int) []T {
	batch := []T{<-answers}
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

func inOrder[T any](answers []Answer[T]) []Answer[T] {
	slices.SortStableFunc(answers, func(a, b Answer[T]) int { return a.Index - b.Index })
	return answers
}

// gather joins the hosts' lists in their order, after label has put each host's name on its entries.
func gather[T any](ctx context.Context, f *Fleet, ask func(Service, context.Context) ([]T, error), label func(entry *T, host string)) ([]T, error) {
	var all []T
	var failures Failures
	batches := askEach(ctx, f.Members, func(ctx context.Context, m Member) ([]T, error) { return ask(m.Service, ctx) })
	for _, answer := range inOrder(slices.Concat(slices.Collect(batches)...)) {
		for _, entry := range answer.Value {
			label(&entry, answer.Host)
			all = append(all, entry)
		}
		if answer.Err != nil {
			failures = append(failures, answer.Err)
		}
	}
	return all, failures.Err()
}

// with binds a request to a method of [Service].
func with[Request, Result any](method func(Service, context.Context, Request) (Result, error), r Request) func(Service, context.Context) (Result, error) {
	return func(s Service, ctx context.Context) (Result, error) { return method(s, ctx, r) }
}

// onOne asks a fleet that must have only one host.
func onOne[T any](ctx context.Context, f *Fleet, ask func(Service, context.Context) (T, error)) (result T, err error) {
	if len(f.Members) != 1 {
		return result, Invalidf("this takes one host, as each host numbers its own jobs and processes")
	}
	result, err = ask(f.Members[0].Service, ctx)
	return result, f.Members[0].named(err)
}
