// Package stream carries snapshots across SSH links and through recordings, as JSON lines.
package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/format/units"
)

// Limits on one line. Objects are limited apart, since "{}" decodes to hundreds of bytes.
const (
	maxLineBytes = 4 * units.MiB
	maxObjects   = 50_000
	maxDevices   = 1024
)

// lineStart opens every line of every format version, which tells it from a shell's chatter.
const lineStart = `{"version":`

var (
	errTooLarge    = errors.New("over the limit of 4 MiB, 50000 objects and 1024 devices a snapshot")
	errNotSnapshot = errors.New("not a devtop snapshot")
)

// newerError is a line in a format that this devtop does not know.
type newerError struct{ version int }

func (e newerError) Error() string {
	return fmt.Sprintf("written by a newer devtop (format %d; this one reads %d): upgrade devtop here",
		e.version, devices.SnapshotVersion)
}

// request is a line to `record --control`: an action with an ID, or else a new focus.
type request struct {
	Version int            `json:"version"`
	ID      uint64         `json:"id,omitempty"`
	Action  *action.Action `json:"action,omitempty"`
	Focus   []string       `json:"focus,omitempty"`
}

// reply answers the request with the same ID.
type reply struct {
	ID      uint64 `json:"id"`
	Message string `json:"message,omitempty"`
	Error   string `json:"error,omitempty"`
}

type replyLine struct {
	Version int   `json:"version"`
	Reply   reply `json:"reply"`
}

// message is a line from `record`: a reply if Reply is set, else a snapshot.
type message struct {
	devices.Snapshot
	Reply *reply `json:"reply"`
}

func decode(line []byte) (message, error) {
	if bytes.Count(line, []byte("{")) > maxObjects {
		return message{}, errTooLarge
	}
	var m message
	err := json.Unmarshal(line, &m) // fills in Version even if another field has changed its type
	switch {
	case m.Version > devices.SnapshotVersion:
		return message{}, newerError{m.Version}
	case err != nil:
		return message{}, fmt.Errorf("%w: %w", errNotSnapshot, err)
	case m.Version < 1, m.Reply == nil && (m.Time.IsZero() || m.Devices == nil):
		return message{}, errNotSnapshot
	case len(m.Devices) > maxDevices:
		return message{}, errTooLarge
	}
	return m, nil
}

func decodeSnapshot(line []byte) (devices.Snapshot, error) {
	m, err := decode(line)
	if m.Reply != nil {
		return devices.Snapshot{}, errNotSnapshot
	}
	return m.Snapshot, err
}

// lineWriter sends each value as one line in one write, from any goroutine.
type lineWriter struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func newLineWriter(w io.Writer) *lineWriter { return &lineWriter{encoder: json.NewEncoder(w)} }

func (w *lineWriter) write(value any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.encoder.Encode(value)
}

// lineReader reads lines of bounded size. Unlike bufio.Scanner, it can go on after a long one.
type lineReader struct {
	in       *bufio.Reader
	line     []byte
	consumed int64
	inLong   bool // the rest of a refused line is still to be dropped
}

func newLineReader(r io.Reader) *lineReader {
	return &lineReader{in: bufio.NewReaderSize(r, 32*units.KiB)}
}

// next returns a line with its ending, valid until the next call. A last line without an ending
// comes together with the error that cut it off.
func (r *lineReader) next() ([]byte, error) {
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
		case len(r.line)+len(part) > maxLineBytes:
			r.inLong = more
			return nil, errTooLarge
		default:
			r.line = append(r.line, part...)
			if !more {
				return r.line, err
			}
		}
	}
}
