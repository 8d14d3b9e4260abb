package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/units"
)

// cancelGrace is how long a call that was cancelled may take to give its answer so far.
const cancelGrace = 3 * time.Second

// connection carries calls over one link, side by side.
type connection struct {
	link *link
	// outgoing is written by a goroutine of its own, so that a stalled link blocks no caller.
	outgoing chan message
	// closed is closed once the link has ended, and err says why.
	closed chan struct{}
	err    error

	mu     sync.Mutex
	lastID uint64
	calls  map[uint64]pending
}

// pending is a call that waits for its messages, until done is closed.
type pending struct {
	messages chan message
	done     chan struct{}
}

// open returns once the host's devtop has answered. Nothing has been sent by then, so it is safe to try again.
func open(ctx context.Context, host Host, t timeouts, warn func(string)) (*connection, error) {
	l, err := startLink(host, t)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.greeting, errors.New("no answer in "+units.Typed(t.greeting)))
	defer cancel()
	spare := context.AfterFunc(ctx, l.kill)
	if err = l.awaitGreeting(); err != nil || !spare() {
		err = l.end(err)
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	c := &connection{link: l, outgoing: make(chan message), closed: make(chan struct{}), calls: map[uint64]pending{}}
	go c.write()
	go c.read(warn)
	return c, nil
}

func (c *connection) write() {
	for out := json.NewEncoder(c.link.input); ; {
		select {
		case m := <-c.outgoing:
			m.Version = version
			_ = out.Encode(m) // the reading side reports why
		case <-c.closed:
			return
		}
	}
}

func (c *connection) read(warn func(string)) {
	defer close(c.closed)
	for {
		m, err := c.link.receive()
		if err != nil {
			c.err = c.link.end(err)
			return
		}
		c.mu.Lock()
		call, awaited := c.calls[m.ID]
		c.mu.Unlock()
		if m.Warning != "" {
			warn(m.Warning)
		} else if awaited {
			select {
			case call.messages <- m:
			case <-call.done:
			}
		}
	}
}

func (c *connection) alive() bool {
	select {
	case <-c.closed:
		return false
	default:
		return true
	}
}

func (c *connection) close() {
	c.link.kill()
	<-c.closed
}

func (c *connection) send(ctx context.Context, m message) error {
	select {
	case c.outgoing <- m:
		return nil
	case <-c.closed:
		return c.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unanswered is the error of a call that was sent, and whose outcome is not known.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// call sends a request once, and returns its reply. When ctx ends, it waits for that only for grace.
func (c *connection) call(ctx context.Context, name string, request json.RawMessage, grace time.Duration, onEvent func(json.RawMessage) error) (message, error) {
	call := pending{make(chan message), make(chan struct{})}
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.calls[id] = call
	c.mu.Unlock()
	defer func() {
		close(call.done)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, id)
	}()
	if err := c.send(ctx, message{ID: id, Call: name, Request: request}); err != nil {
		return message{}, err
	}
	var giveUp <-chan time.Time
	for ended := ctx.Done(); ; {
		select {
		case m := <-call.messages:
			if m.Event == nil {
				return m, nil
			} else if err := onEvent(m.Event); err != nil {
				return message{}, err
			}
		case <-c.closed:
			return message{}, unanswered{c.err}
		case <-ended:
			ended, giveUp = nil, time.After(grace)
			go func() { _ = c.send(context.WithoutCancel(ctx), message{ID: id, Cancel: true}) }()
		case <-giveUp:
			return message{}, unanswered{context.Cause(ctx)}
		}
	}
}
