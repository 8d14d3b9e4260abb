package recording

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/devtop/devtop/devices"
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

func errNewer(version int) error {
	return fmt.Errorf("written by a newer devtop (format %d; this one reads %d): upgrade devtop here", version, devices.SnapshotVersion)
}

// DecodeSnapshot reads one line from `record`.
func DecodeSnapshot(line []byte) (devices.Snapshot, error) {
	if len(line) > MaxLineBytes || bytes.Count(line, []byte("{")) > MaxObjects {
		return devices.Snapshot{}, ErrTooLarge
	}
	var s devices.Snapshot
	err := json.Unmarshal(line, &s) // fills in Version even if another field has changed its type
	switch {
	case s.Version > devices.SnapshotVersion:
		return devices.Snapshot{}, errNewer(s.Version)
	case err != nil:
		return devices.Snapshot{}, fmt.Errorf("%w: %w", ErrNotSnapshot, err)
	case s.Version < 1 || s.Time.IsZero() || s.Devices == nil:
		return devices.Snapshot{}, ErrNotSnapshot
	case len(s.Devices) > MaxDevices:
		return devices.Snapshot{}, ErrTooLarge
	}
	return s, nil
}

// LineReader reads lines of bounded size. Unlike bufio.Scanner, it can go on after a long one.
type LineReader struct {
	// Limit is the length of the longest line. It starts as MaxLineBytes.
	Limit int

	in       *bufio.Reader
	line     []byte
	consumed int64
	inLong   bool // the rest of a refused line is still to be dropped
}

// NewLineReader returns a reader of the lines of r.
func NewLineReader(r io.Reader) *LineReader {
	return &LineReader{Limit: MaxLineBytes, in: bufio.NewReaderSize(r, 32*units.KiB)}
}

// Consumed returns how many bytes have been read.
func (r *LineReader) Consumed() int64 { return r.consumed }

// Next returns a line with its ending, valid until the next call. A last line without an ending
// comes together with the error that cut it off.
func (r *LineReader) Next() ([]byte, error) {
	if r.line = r.line[:0]; cap(r.line) > MaxLineBytes {
		r.line = nil
	}
	for {
		part, err := r.in.ReadSlice('\n')
		r.consumed += int64(len(part))
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case r.inLong && (more || err == nil):
			r.inLong = more
		case r.inLong:
			return nil, err
		case len(r.line)+len(part) > r.Limit:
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
