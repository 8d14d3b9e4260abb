package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/devtop/devtop/internal/stream"
)

// Session is one ssh that runs a devtop subcommand which reads and writes lines of JSON.
type Session struct{ link *link }

// Open starts ssh, which is killed when ctx ends. The caller must call [Session.End].
func (h Host) Open(ctx context.Context, subcommand string, args ...string) (*Session, error) {
	l, err := startLink(ctx, h, subcommand, args...)
	if err != nil {
		return nil, err
	}
	return &Session{l}, nil
}

// Write writes to the subcommand's input.
func (s *Session) Write(p []byte) (int, error) { return s.link.input.Write(p) }

// Next returns the subcommand's next line, which is good until the next call.
func (s *Session) Next() ([]byte, error) {
	for from := s.link.lines.Consumed(); s.link.lines.Consumed()-from <= stream.MaxChatterBytes; {
		line, err := s.link.lines.Next()
		if errors.Is(err, stream.ErrTooLarge) {
			return nil, fmt.Errorf("what it sent is %w", err)
		} else if err != nil {
			return nil, io.EOF
		}
		if start := bytes.Index(line, []byte(stream.LineStart)); start >= 0 {
			s.link.started = true
			return line[start:], nil
		}
	}
	return nil, errChatter
}

// Kill makes Next fail. It may be called at any time.
func (s *Session) Kill() { s.link.kill() }

// End stops ssh and returns why the session ended, given the error from Next.
func (s *Session) End(cause error) error { return s.link.end(cause) }
