package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/sampler"
)

// handler answers one kind of call.
type handler func(ctx context.Context, s machine.Service, request json.RawMessage, send func(event json.RawMessage)) (json.RawMessage, error)

// handlers has the service's methods by the names that they have on the wire.
var handlers = map[string]handler{
	"snapshots": plain(machine.Service.Snapshots),
	"queue":     bare(machine.Service.Queue),
	"idle":      bare(machine.Service.Idle),
	"nudge":     plain(machine.Service.Nudge),
	"why":       plain(machine.Service.Why),
	"cluster":   plain(machine.Service.Cluster),
	"report":    plain(machine.Service.Report),
	"doctor":    bare(machine.Service.Doctor),
	"lock":      withEvents(machine.Service.Lock),
	"unlock":    plain(machine.Service.Unlock),
	"exclude":   plain(machine.Service.Exclude),
	"include":   plain(machine.Service.Include),
	"perform":   plain(machine.Service.Perform),
	"submit":    plain(machine.Service.Submit),
	"preview":   plain(machine.Service.Preview),
	"retry":     plain(machine.Service.Retry),
	"jobs":      plain(machine.Service.Jobs),
	"log":       plain(machine.Service.Log),
	"history":   plain(machine.Service.History),
	"wait":      withEvents(machine.Service.Wait),
	"cancel":    plain(machine.Service.Cancel),
	"pause":     plain(machine.Service.Pause),
	"resume":    plain(machine.Service.Resume),
	"code":      plain(machine.Service.Code),
	"set":       plain(machine.Service.Set),
	"bump":      plain(machine.Service.Bump),
	"clean":     plain(machine.Service.Clean),
}

func withEvents[Request, Event, Result any](method func(machine.Service, context.Context, Request, func(Event)) (Result, error)) handler {
	return func(ctx context.Context, s machine.Service, encoded json.RawMessage, send func(json.RawMessage)) (json.RawMessage, error) {
		// To ignore a field would be to do something else than what was asked.
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.DisallowUnknownFields()
		var request Request
		if err := decoder.Decode(&request); err != nil {
			return nil, fmt.Errorf("%w (%w)", otherVersion(0), err)
		}
		result, err := method(s, ctx, request, func(event Event) {
			if encoded, err := json.Marshal(event); err == nil {
				send(encoded)
			}
		})
		encoded, encodeErr := json.Marshal(result)
		return encoded, cmp.Or(err, encodeErr)
	}
}

// none stands for the request or the events of a call that has none.
type none struct{}

func plain[Request, Result any](method func(machine.Service, context.Context, Request) (Result, error)) handler {
	return withEvents(func(s machine.Service, ctx context.Context, r Request, _ func(none)) (Result, error) {
		return method(s, ctx, r)
	})
}

func bare[Result any](method func(machine.Service, context.Context) (Result, error)) handler {
	return plain(func(s machine.Service, ctx context.Context, _ none) (Result, error) { return method(s, ctx) })
}

// Server answers one client.
type Server struct {
	writing sync.Mutex
	out     *json.Encoder

	mu     sync.Mutex
	calls  map[uint64]context.CancelFunc
	stream machine.Stream
	focus  []string
}

// NewServer greets the client, which learns from that where a login script's output has ended.
func NewServer(out io.Writer, devtopVersion string) *Server {
	s := &Server{out: json.NewEncoder(out), calls: map[uint64]context.CancelFunc{}}
	s.send(message{Devtop: devtopVersion})
	return s
}

func (s *Server) send(m message) {
	s.writing.Lock()
	defer s.writing.Unlock()
	m.Version = version
	_ = s.out.Encode(m) // a client that has gone ends the input too
}

// Warn passes a warning of the service on to the client's user.
func (s *Server) Warn(warning string) { s.send(message{Warning: warning}) }

// Serve answers calls side by side. When the input or ctx ends, it cancels them and waits for that.
func (s *Server) Serve(ctx context.Context, service machine.Service, in io.Reader) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	messages, failure := make(chan message), make(chan error, 1)
	go func() { failure <- readMessages(ctx, in, messages) }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failure:
			return err
		case m := <-messages:
			if answer := s.accept(ctx, service, m); answer != nil {
				calls.Go(answer)
			}
		}
	}
}

func readMessages(ctx context.Context, in io.Reader, to chan<- message) error {
	lines := recording.NewLineReader(in)
	for lines.Limit = maxMessageBytes; ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var m message
		if err == nil {
			err = json.Unmarshal(line, &m)
		}
		if err != nil {
			return fmt.Errorf("reading a request: %w", err)
		}
		select {
		case to <- m:
		case <-ctx.Done():
			return nil
		}
	}
}

// accept does what must keep its order, and returns the rest of the work, or nil.
func (s *Server) accept(ctx context.Context, service machine.Service, m message) func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	handle := handlers[m.Call]
	switch {
	case m.Version != version:
		handle = nil
	case m.Cancel:
		if cancel := s.calls[m.ID]; cancel != nil {
			cancel()
		}
		return nil
	case m.Call == callFocus:
		if json.Unmarshal(m.Request, &s.focus) == nil && s.stream != nil {
			s.stream.Focus(s.focus...)
		}
		return nil
	case m.Call == callWatch:
		handle = withEvents(s.watch)
	}
	ctx, cancel := context.WithCancel(ctx)
	s.calls[m.ID] = cancel
	return func() {
		defer cancel()
		result, err := json.RawMessage(nil), otherVersion(0)
		if handle != nil {
			result, err = handle(ctx, service, m.Request, func(event json.RawMessage) { s.send(message{ID: m.ID, Event: event}) })
		}
		s.send(message{ID: m.ID, Result: result, Errors: encodeError(err)})
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, m.ID)
	}
}

func (s *Server) watch(service machine.Service, ctx context.Context, r machine.WatchRequest, send func(devices.Snapshot)) (none, error) { //nolint:revive // as in a method expression
	stream := service.Watch(r)
	defer stream.Close()
	s.mu.Lock()
	if s.stream = stream; len(s.focus) > 0 {
		stream.Focus(s.focus...)
	}
	s.mu.Unlock()
	for snapshot, err := range sampler.All(ctx, stream) {
		if err != nil {
			return none{}, err
		}
		send(snapshot)
	}
	return none{}, nil
}
