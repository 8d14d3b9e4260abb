package remote

import (
	"context"
	"io"
	"sync"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/stream"
)

// control is the viewer's side of one link's requests. A goroutine of its own does the
// writing, so a stalled link blocks no caller.
type control struct {
	actions chan stream.Request
	focus   chan []string // holds the newest only
	closed  chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan stream.Reply
}

func newControl(to io.Writer) *control {
	c := &control{
		actions: make(chan stream.Request), focus: make(chan []string, 1), closed: make(chan struct{}),
		waiting: map[uint64]chan stream.Reply{},
	}
	go c.send(stream.NewLineWriter(to))
	return c
}

func (c *control) send(out *stream.LineWriter) {
	for {
		var next stream.Request
		select {
		case next = <-c.actions:
		case next.Focus = <-c.focus:
		case <-c.closed:
			return
		}
		next.Version = devices.SnapshotVersion
		if out.Write(next) != nil {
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
func (c *control) ask(ctx context.Context, a action.Action) (stream.Reply, bool) {
	answer := make(chan stream.Reply, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = answer
	c.mu.Unlock()
	defer c.forget(id)

	for unsent := c.actions; ; {
		select {
		case unsent <- stream.Request{ID: id, Action: &a}:
			unsent = nil
		case got := <-answer:
			return got, true
		case <-c.closed:
			return stream.Reply{}, false
		case <-ctx.Done():
			return stream.Reply{}, false
		}
	}
}

func (c *control) deliver(got stream.Reply) {
	if answer := c.forget(got.ID); answer != nil {
		answer <- got
	}
}

func (c *control) forget(id uint64) chan stream.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[id]
	delete(c.waiting, id)
	return answer
}
