// Package stream is the wire format: snapshots, requests and replies as JSON lines.
// SSH links (package remote) and recordings (package recording) both carry it.
package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// Limits on one line. Objects are limited apart, since "{}" decodes to hundreds of bytes.
const (
	MaxLineBytes = 4 * units.MiB
	MaxObjects   = 50_000
	MaxDevices   = 1024
)

// MaxChatterBytes is how much other text may come before a snapshot.
const MaxChatterBytes = units.MiB

// LineStart opens every line of every format version, which tells it from a shell's chatter.
const LineStart = `{"version":`

// Reasons why a line is refused.
var (
	ErrTooLarge    = errors.New("over the limit of 4 MiB, 50000 objects and 1024 devices a snapshot")
	ErrNotSnapshot = errors.New("not a devtop snapshot")
)

// NewerError is a line in a format that this devtop does not know.
type NewerError struct{ Version int }

func (e NewerError) Error() string {
	return fmt.Sprintf("written by a newer devtop (format %d; this one reads %d): upgrade devtop here",
		e.Version, devices.SnapshotVersion)
}

// Request is a line to `record --control`: an action with an ID, or else a new focus.
type Request struct {
	Version int            `json:"version"`
	ID      uint64         `json:"id,omitempty"`
	Action  *action.Action `json:"action,omitempty"`
	Focus   []string       `json:"focus,omitempty"`
}

// Reply answers the request with the same ID.
type Reply struct {
	ID      uint64 `json:"id"`
	Message string `json:"message,omitempty"`
	Error   string `json:"error,omitempty"`
}

type replyLine struct {
	Version int   `json:"version"`
	Reply   Reply `json:"reply"`
}

// Message is a line from `record`: a reply if Reply is set, else a snapshot.
type Message struct {
	devices.Snapshot
	Reply *Reply `json:"reply"`
}

// Decode reads one line from `record`.
func Decode(line []byte) (Message, error) {
	if bytes.Count(line, []byte("{")) > MaxObjects {
		return Message{}, ErrTooLarge
	}
	var m Message
	err := json.Unmarshal(line, &m) // fills in Version even if another field has changed its type
	switch {
	case m.Version > devices.SnapshotVersion:
		return Message{}, NewerError{m.Version}
	case err != nil:
		return Message{}, fmt.Errorf("%w: %w", ErrNotSnapshot, err)
	case m.Version < 1, m.Reply == nil && (m.Time.IsZero() || m.Devices == nil):
		return Message{}, ErrNotSnapshot
	case len(m.Devices) > MaxDevices:
		return Message{}, ErrTooLarge
	}
	return m, nil
}

// DecodeSnapshot reads a line that must be a snapshot.
func DecodeSnapshot(line []byte) (devices.Snapshot, error) {
	m, err := Decode(line)
	if m.Reply != nil {
		return devices.Snapshot{}, ErrNotSnapshot
	}
	return m.Snapshot, err
}

// LineWriter sends each value as one line in one write, from any goroutine.
type LineWriter struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// NewLineWriter returns a writer of lines to w.
func NewLineWriter(w io.Writer) *LineWriter { return &LineWriter{encoder: json.NewEncoder(w)} }

// Write sends one value.
func (w *LineWriter) Write(value any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.encoder.Encode(value)
}

// LineReader reads lines of bounded size. Unlike bufio.Scanner, it can go on after a long one.
type LineReader struct {
	in       *bufio.Reader
	line     []byte
	consumed int64
	inLong   bool // the rest of a refused line is still to be dropped
}

// NewLineReader returns a reader of the lines of r.
func NewLineReader(r io.Reader) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(r, 32*units.KiB)}
}

// Consumed returns how many bytes have been read.
func (r *LineReader) Consumed() int64 { return r.consumed }

// Next returns a line with its ending, valid until the next call. A last line without an ending
// comes together with the error that cut it off.
func (r *LineReader) Next() ([]byte, error) {
	r.line = r.line[:0]
	for {
		part, err := r.in.ReadSlice('\n')
		r.consumed += int64(len(part))
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case r.inLong && (more || err == nil):
			r.inLong = more
		case r.inLong:
			return nil, err
		case len(r.line)+len(part) > MaxLineBytes:
			r.inLong = more
			return nil, ErrTooLarge
		default:
			r.line = append(r.line, part...)
			if !more {
				return r.line, err
			}
		}
	}
}

const maxReasonBytes = 300

// InertLine makes text from a stream safe and short enough for a message.
func InertLine(s string) string { return text.Clean(text.Clip(strings.TrimSpace(s), maxReasonBytes)) }
