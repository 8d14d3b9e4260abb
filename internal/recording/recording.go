// Package recording writes and reads snapshots as JSON lines, and opens recordings for replay.
package recording

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

// Recording gives random access to the snapshots of a file, keeping only their places and
// times in memory. Its methods may be called from any goroutine.
type Recording struct {
	input *os.File
	// store holds the lines: the input itself, or a spool of an input that cannot be read in place.
	store *os.File

	mu       sync.Mutex
	frames   []frame
	complete bool
	warnings []string
	unlisted int // warnings beyond maxWarnings
}

type frame struct {
	offset int64
	nanos  int64 // never less than the frame before
	size   int32
	line   int32
}

// Open opens a plain or gzip file, or standard input for "-". It returns once the
// first snapshot is there, and indexes the rest in the background.
func Open(path string) (*Recording, error) {
	r, name := &Recording{input: os.Stdin}, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		r.input, name = file, text.Clean(path)
	}
	lines, err := r.open()
	if err == nil {
		ready := make(chan error, 1)
		go (&indexer{Recording: r, lines: NewLineReader(lines), ready: ready, excesses: map[int]bool{}}).run()
		err = <-ready
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

// open sets r.store and returns the input as text.
func (r *Recording) open() (io.Reader, error) {
	if term.IsTerminal(int(r.input.Fd())) {
		return nil, errors.New("it is a terminal: pipe a recording in, or name a file")
	}
	position, seekErr := r.input.Seek(0, io.SeekCurrent)
	buffered := bufio.NewReader(r.input)
	head, _ := buffered.Peek(2) // a failure comes again at the first read
	if seekErr == nil && position == 0 && string(head) == `{"` {
		r.store = r.input
		return buffered, nil
	}

	var content io.Reader = buffered
	if bytes.Equal(head, []byte{0x1f, 0x8b}) {
		unpacked, err := newUnpacker(buffered)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
		content = unpacked
	}
	// Not /tmp, which is often held in memory.
	spool, err := os.CreateTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "devtop-replay-")
	if err != nil {
		return nil, fmt.Errorf("no room to unpack it (set TMPDIR): %w", err)
	}
	r.store = spool
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), os.Remove(spool.Name())
}

// Len returns the number of snapshots found so far, at least 1, and whether that is all of them.
func (r *Recording) Len() (n int, complete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.frames), r.complete
}

// Frame reads snapshot i. An i out of range means the first or the last.
func (r *Recording) Frame(i int) (devices.Snapshot, error) {
	f := r.frame(i)
	line := make([]byte, f.size)
	if _, err := r.store.ReadAt(line, f.offset); err != nil {
		return devices.Snapshot{}, fmt.Errorf("line %d cannot be read again: %w", f.line, err)
	}
	snapshot, err := DecodeSnapshot(trimLine(line))
	if err != nil {
		return devices.Snapshot{}, r.damaged(f.line)
	}
	return snapshot, nil
}

// damaged adds a line that the index let through to the warnings, once.
func (r *Recording) damaged(line int32) error {
	err := fmt.Errorf("line %d is skipped: damaged", line)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.warnings) < maxWarnings && !slices.Contains(r.warnings, err.Error()) {
		r.warnings = append(r.warnings, err.Error())
	}
	return err
}

// Time places snapshot i on a timeline that never runs backwards. That is the snapshot's own
// time, unless the recorded clock stepped back before it.
func (r *Recording) Time(i int) time.Time { return time.Unix(0, r.frame(i).nanos) }

// Search returns the last snapshot whose Time is not after t, or 0.
func (r *Recording) Search(t time.Time) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	after := sort.Search(len(r.frames), func(i int) bool { return time.Unix(0, r.frames[i].nanos).After(t) })
	return max(after-1, 0)
}

// Warnings describes what has been skipped so far, by line number.
func (r *Recording) Warnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	warnings := slices.Clone(r.warnings)
	if r.unlisted > 0 {
		warnings = append(warnings, "and "+text.Count(r.unlisted, "more line"))
	}
	return warnings
}

// Close releases the files, which also ends the indexing.
func (r *Recording) Close() error {
	if r.store != nil && r.store != r.input {
		r.store.Close()
	}
	return r.input.Close()
}

func (r *Recording) frame(i int) frame {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.frames[min(max(i, 0), len(r.frames)-1)]
}
