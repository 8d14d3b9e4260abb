package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/clock"
)

// A login that sshd dropped is tried again for this long.
const droppedRetryTime = 30 * time.Second

// timeouts holds a client's time limits.
type timeouts struct {
	// greeting is for the login. reading is for a call that only reads, and leaves room for a cold driver.
	greeting, reading time.Duration
	// action is for a key of the monitor.
	action time.Duration
	// silence is how long ssh bears a connection that carries nothing back.
	silence time.Duration
	// late and dead are how overdue a snapshot is before that is reported, and before the link is restarted.
	late, dead time.Duration
	// firstRetry doubles up to lastRetry.
	firstRetry, lastRetry time.Duration
}

var sshTimeouts = timeouts{
	greeting: 20 * time.Second, reading: 3 * time.Minute, action: 15 * time.Second, silence: 5 * time.Minute,
	late: 3 * time.Second, dead: 30 * time.Second, firstRetry: time.Second, lastRetry: 30 * time.Second,
}

// Client is the [machine.Service] of another host. It connects when it is first used.
// While it is watched, only its stream connects, so that nothing else repeats a refused login.
type Client struct {
	host     Host
	timeouts timeouts
	warn     func(string)

	connecting sync.Mutex
	mu         sync.Mutex
	connection *connection
	watched    bool
}

// New returns the service of a host.
func New(host Host, warn func(string)) *Client {
	if host.Step != nil {
		return &Client{host: host, timeouts: stepTimeouts, warn: warn}
	}
	return &Client{host: host, timeouts: sshTimeouts, warn: warn}
}

// Close ends the link and waits for that. The far side exits when its input closes.
func (c *Client) Close() error {
	if connection, _ := c.current(); connection != nil {
		connection.close()
	}
	return nil
}

func (c *Client) current() (_ *connection, watched bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.connection, c.watched
}

func (c *Client) connect(ctx context.Context, t timeouts) (*connection, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	opened, err := open(ctx, c.host, t, c.warn)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.connection = opened
	return opened, err
}

func (c *Client) connected(ctx context.Context) (connection *connection, err error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	connection, watched := c.current()
	if connection != nil && connection.alive() {
		return connection, nil
	} else if watched {
		return nil, errors.New("it is not connected")
	}
	err = retryDropped(ctx, func() (err error) {
		connection, err = c.connect(ctx, c.timeouts)
		return err
	})
	return connection, err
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

// follow makes a call that may last, and passes on its events.
func follow[Result, Request, Event any](ctx context.Context, c *Client, name string, request Request, grace time.Duration, onEvent func(Event)) (result Result, err error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	connection, err := c.connected(ctx)
	if err != nil {
		return result, err
	}
	reply, err := connection.call(ctx, name, encoded, grace, func(encoded json.RawMessage) error {
		var event Event
		err := json.Unmarshal(encoded, &event)
		if err == nil {
			onEvent(event)
		}
		return err
	})
	if err == nil && reply.Result != nil {
		err = json.Unmarshal(reply.Result, &result)
	}
	return result, cmp.Or(err, decodeError(reply.Errors))
}

// read makes a call that changes nothing, and so may be given up at any moment.
func read[Result, Request any](ctx context.Context, c *Client, name string, request Request) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeouts.reading, errors.New("no answer in "+units.Typed(c.timeouts.reading)))
	defer cancel()
	return follow[Result](ctx, c, name, request, 0, func(none) {})
}

// change makes a call that is sent once, and never after a reconnection.
func change[Result, Request any](ctx context.Context, c *Client, name string, request Request) (Result, error) {
	return orUnknown(follow[Result](ctx, c, name, request, cancelGrace, func(none) {}))
}

func orUnknown[Result any](result Result, err error) (Result, error) {
	if _, unknown := errors.AsType[unanswered](err); unknown {
		err = fmt.Errorf("%w, so this may or may not have been done", err)
	}
	return result, err
}
