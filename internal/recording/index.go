package recording

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/devtop/devtop/internal/format/units"
)

const (
	maxFrames     = 1_000_000
	maxSpoolBytes = 32 * units.GiB
	maxWarnings   = 100
	// decodedBytes is how much of a recording is decoded in full as it is indexed.
	decodedBytes = 4 * units.MiB
)

// indexer finds the snapshots of a recording. Nothing else writes the frames, so it reads them without the lock.
type indexer struct {
	*Recording
	lines *LineReader
	// ready gets nil at the first snapshot, or the reason why there is none.
	ready chan<- error

	line    int32
	spooled int64
	setBack int64 // how far the recorded clock has stepped back in all
	// excesses holds, for the lines that decoded, by how many their opening braces outnumber the
	// closing ones. That is not 0 while a command line or a note has a lone brace.
	excesses map[int]bool
	refusal  error // what was wrong with the first bad line
}

func (x *indexer) run() {
	err := x.scan()
	if len(x.frames) == 0 {
		x.ready <- cmp.Or(err, x.refusal, errors.New("it holds no snapshots"))
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err != nil {
		x.warnings = append(x.warnings, fmt.Sprintf("the recording stops at line %d: %v", x.line, err))
	}
	x.complete = true
}

func (x *indexer) scan() error {
	for {
		line, readErr := x.lines.Next()
		x.line++
		if errors.Is(readErr, ErrTooLarge) {
			x.skip(readErr, false)
			readErr = nil
		} else if content := trimLine(line); len(content) > 0 {
			if at, err := x.timeOf(content); err != nil {
				x.skip(err, readErr != nil)
			} else if err := x.add(line, at); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil:
			return readErr
		case len(x.frames) == 0 && x.lines.Consumed() > MaxChatterBytes:
			return x.refusal // some other kind of file, perhaps an endless one
		}
	}
}

// timeOf checks a line and returns its time. Decoding a day's recording would take most of a
// minute, so further in, a line that looks whole is left for [Recording.Frame] to check.
func (x *indexer) timeOf(line []byte) (time.Time, error) {
	excess := bytes.Count(line, []byte("{")) - bytes.Count(line, []byte("}"))
	if x.lines.Consumed() > decodedBytes && (excess == 0 || x.excesses[excess] && !hasRunOn(line)) && looksWhole(line) {
		_, rest, _ := bytes.Cut(line, []byte(`,"time":"`))
		stamp, _, _ := bytes.Cut(rest, []byte(`"`))
		if at, err := time.Parse(time.RFC3339, string(stamp)); err == nil {
			return at, nil
		}
	}
	snapshot, err := DecodeSnapshot(line)
	if err == nil {
		x.excesses[excess] = true
	}
	return snapshot.Time, err
}

func hasRunOn(line []byte) bool { return bytes.Contains(line[1:], []byte(LineStart)) }

// looksWhole is false for what crashes and full disks leave: a line that is cut short or has a
// block of zeros. One that has run into the next shows in its braces.
func looksWhole(line []byte) bool {
	return bytes.HasPrefix(line, []byte(LineStart+`1,"host":"`)) && bytes.HasSuffix(line, []byte("}")) && bytes.IndexByte(line, 0) < 0
}

func (x *indexer) add(line []byte, at time.Time) error {
	if len(x.frames) == maxFrames {
		return fmt.Errorf("the limit is %d snapshots", maxFrames)
	}
	f := frame{offset: x.lines.Consumed() - int64(len(line)), size: int32(len(line)), line: x.line}
	if x.store != x.input {
		f.offset = x.spooled
		if x.spooled += int64(len(line)); x.spooled > maxSpoolBytes {
			return errors.New("the limit is 32 GiB unpacked")
		}
		if _, err := x.store.Write(line); err != nil {
			return fmt.Errorf("no room to unpack it (set TMPDIR): %w", err)
		}
	}
	f.nanos = at.UnixNano() + x.setBack
	if n := len(x.frames); n > 0 && f.nanos < x.frames[n-1].nanos {
		back := x.frames[n-1].nanos - f.nanos
		x.warn("line %d goes back in time by %s", x.line, units.Span(time.Duration(back)))
		x.setBack, f.nanos = x.setBack+back, f.nanos+back
	}
	x.mu.Lock()
	x.frames = append(x.frames, f)
	x.mu.Unlock()
	if len(x.frames) == 1 {
		x.ready <- nil
	}
	return nil
}

func (x *indexer) skip(cause error, last bool) {
	what := cause.Error()
	if errors.Is(cause, ErrNotSnapshot) {
		what = "damaged"
		if last {
			what = "cut short"
		}
		cause = fmt.Errorf("%s; expected what `devtop record` writes, one JSON object a line", InertLine(cause.Error()))
	}
	if x.refusal == nil {
		x.refusal = fmt.Errorf("line %d is %w", x.line, cause)
	}
	x.warn("line %d is skipped: %s", x.line, what)
}

func (x *indexer) warn(format string, args ...any) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.warnings) < maxWarnings {
		x.warnings = append(x.warnings, fmt.Sprintf(format, args...))
	} else {
		x.unlisted++
	}
}

// trimLine also drops the byte-order mark that joining two files leaves inside the result.
func trimLine(line []byte) []byte { return bytes.Trim(line, " \t\r\n\ufeff") }
