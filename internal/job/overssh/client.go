package overssh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/stream"
	"github.com/devtop/devtop/internal/stream/remote"
)

const (
	// ControlFlag makes `devtop jobs` call [Serve].
	ControlFlag = "control"

	answerTimeout = time.Minute
	// redialPause spares a host that has refused: quick retries get an address banned.
	redialPause = 30 * time.Second
	maxJobs     = 2_000_000
)

// Client connects when it is first used, and again after a failure.
type Client struct {
	host  remote.Host
	life  context.Context
	close context.CancelFunc

	turn     chan struct{} // holds a value during each request
	session  *remote.Session
	failure  error // of a connection that never answered
	failedAt time.Time
}

// New returns the jobs of a host.
func New(host remote.Host) *Client {
	life, end := context.WithCancel(context.Background())
	return &Client{host: host, life: life, close: end, turn: make(chan struct{}, 1)}
}

// Close ends the connection, and any request that is under way.
func (c *Client) Close() error {
	c.close()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.session != nil {
		_ = c.session.End(context.Canceled)
		c.session = nil
	}
	return nil
}

// ask returns when ctx ends, but lets the exchange finish, so that the connection stays in step.
func (c *Client) ask(ctx context.Context, asked request) (reply, error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	}
	type result struct {
		reply
		err error
	}
	done := make(chan result, 1)
	go func() {
		defer func() { <-c.turn }()
		r, err := c.connected(asked)
		done <- result{r, err}
	}()
	select {
	case <-ctx.Done():
		return reply{}, context.Cause(ctx)
	case r := <-done:
		if r.Invalid {
			return reply{}, job.Invalidf("%s", stream.InertLine(r.Error))
		} else if r.Error != "" {
			return reply{}, errors.New(stream.InertLine(r.Error))
		}
		return r.reply, r.err
	}
}

func (c *Client) connected(asked request) (r reply, err error) {
	fresh := c.session == nil
	if fresh {
		if c.failure != nil && time.Since(c.failedAt) < redialPause {
			return r, c.failure
		}
		if c.session, err = c.host.Open(c.life, "jobs", "--"+ControlFlag); err != nil {
			return r, err
		}
	}
	timeout := time.AfterFunc(answerTimeout, c.session.Kill)
	r, err = exchange(c.session, asked)
	if !timeout.Stop() {
		err = fmt.Errorf("no answer in %v", answerTimeout)
	}
	if err != nil {
		if err, c.session = c.session.End(err), nil; fresh {
			c.failure, c.failedAt = err, time.Now()
		}
	}
	return r, err
}

func exchange(session *remote.Session, asked request) (reply, error) {
	asked.Version = job.Version
	_ = stream.NewLineWriter(session).Write(asked) // if that fails, reading tells why
	jobs := []job.Job{}
	for len(jobs) <= maxJobs {
		line, err := session.Next()
		if err != nil {
			return reply{}, err
		}
		var r reply
		if err := json.Unmarshal(line, &r); err != nil {
			return reply{}, fmt.Errorf("what it sent is not a reply about jobs: %w", err)
		}
		if r.Job == nil {
			r.Listing.Jobs = jobs
			return r, nil
		}
		jobs = append(jobs, *r.Job)
	}
	return reply{}, fmt.Errorf("it sent over %d jobs", maxJobs)
}

// List implements [job.Service]. The listing's host is the name that ssh was given.
func (c *Client) List(ctx context.Context, q job.Query) (job.Listing, error) {
	r, err := c.ask(ctx, request{Do: doList, Query: q})
	r.Listing.Host = c.host.Name
	return r.Listing, err
}

// Log implements [job.Service].
func (c *Client) Log(ctx context.Context, id int, offset int64) (job.Chunk, error) {
	r, err := c.ask(ctx, request{Do: doLog, IDs: []int{id}, Offset: offset})
	return r.Chunk, err
}

// Cancel implements [job.Service].
func (c *Client) Cancel(ctx context.Context, ids []int) error {
	_, err := c.ask(ctx, request{Do: doCancel, IDs: ids})
	return err
}

// Retry implements [job.Service].
func (c *Client) Retry(ctx context.Context, ids []int) ([]int, error) {
	r, err := c.ask(ctx, request{Do: doRetry, IDs: ids})
	return r.IDs, err
}

// Bump implements [job.Service].
func (c *Client) Bump(ctx context.Context, ids []int) error {
	_, err := c.ask(ctx, request{Do: doBump, IDs: ids})
	return err
}
