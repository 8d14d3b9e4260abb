package stream

import (
	"context"
	"io"
	"sync"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
)

// control is the viewer's side of one link's requests. A goroutine of its own does the
// writing, so a stalled link blocks no caller.
type control struct {
	actions chan request
	focus   chan []string // holds the newest only
	closed  chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

func newControl(to io.Writer) *control {
	c := &control{
		actions: make(chan request), focus: make(chan []string, 1), closed: make(chan struct{}),
		waiting: map[uint64]chan reply{},
	}
	go c.send(newLineWriter(to))
	return c
}

func (c *control) send(out *lineWriter) {
	for {
		var next request
		select {
		case next = <-c.actions:
		case next.Focus = <-c.focus:
		case <-c.closed:
			return
		}
		next.Version = devices.SnapshotVersion
		if out.write(next) != nil {
			return // the reading side reports why
		}
	}
}

func (c *control) close() { close(c.closed) }

func (c *control) setFocus(keys []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	replace(c.focus, keys)
}

// ask sends an action and waits for its reply, until ctx or the link ends.
func (c *control) ask(ctx context.Context, a action.Action) (reply, bool) {
	answer := make(chan reply, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = answer
	c.mu.Unlock()
	defer c.forget(id)

	for unsent := c.actions; ; {
		select {
		case unsent <- request{ID: id, Action: &a}:
			unsent = nil
		case got := <-answer:
			return got, true
		case <-c.closed:
			return reply{}, false
		case <-ctx.Done():
			return reply{}, false
		}
	}
}

func (c *control) deliver(got reply) {
	if answer := c.forget(got.ID); answer != nil {
		answer <- got
	}
}

func (c *control) forget(id uint64) chan reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[id]
	delete(c.waiting, id)
	return answer
}
