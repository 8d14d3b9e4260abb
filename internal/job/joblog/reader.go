package joblog

import (
	"math"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
)

// Reader follows one log. It reads each stretch of text between two moves of the cursor, so it
// sees every state of a bar, and nothing that was left over from an earlier one.
type Reader struct {
	started, now time.Time
	ended        bool

	decoder decoder
	stretch []byte
	// redrawn says that the stretch began at a carriage return, and taken is how much of it has been read.
	redrawn bool
	taken   int
	torn    bool // its start is missing

	tokens   tokens
	row      tokens
	parser   lineParser
	tables   tables
	progress progress
	estimate estimate
	metrics  metrics
	causes   causes
}

// NewReader returns a reader for a job that started then. The command may be empty. It is read for
// the job's length, as in "--epochs 10", which many logs leave out.
func NewReader(started time.Time, command string) *Reader {
	r := &Reader{started: started, now: started, parser: lineParser{words: dictionary{}}}
	r.metrics = metrics{byName: map[string]*metric{}, candidates: map[string]candidate{}}
	for _, flag := range settingsOf(command) {
		f := r.parser.parse(flag, r.tokens[:0].split(flag, r.parser.words))
		r.progress.see(&facts{epochs: f.epochs, steps: f.steps}, false, started)
	}
	return r
}

// settingsOf returns a command's words, with each value joined to its flag.
func settingsOf(command string) [][]byte {
	var settings [][]byte
	words := strings.Fields(command)
	for i, word := range words {
		if strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && i+1 < len(words) {
			word += "=" + words[i+1]
		}
		if strings.Contains(word, "=") {
			settings = append(settings, []byte(word))
		}
	}
	return settings
}

// Feed takes the next bytes of the log, and the time at which they were found there.
func (r *Reader) Feed(p []byte, now time.Time) {
	r.now = now
	r.decoder.decode(p, r)
}

// CaughtUp says that the log has no more for now. A bar is then read, although its line has not ended.
func (r *Reader) CaughtUp() {
	if r.redrawn {
		r.take(false)
	}
}

// Skip says that the next bytes do not follow the last. They may start inside a line, which is then not read.
func (r *Reader) Skip(insideLine bool) {
	r.decoder, r.stretch = decoder{}, r.stretch[:0]
	r.taken, r.torn = 0, insideLine
}

// Restore replaces the history of what has been fed with one that an earlier reader gave for the same bytes.
func (r *Reader) Restore(history []Series) {
	for _, series := range history {
		if m, n := r.metrics.byName[series.Name], len(series.Points); m != nil && n > 0 {
			m.points = series.Points[:min(n, MaxPoints-2)]
			m.values, m.last = (len(m.points)-1)*m.stride+1, series.Points[n-1]
		}
	}
}

// End says that the job has ended.
func (r *Reader) End() {
	r.take(false)
	r.ended = true
}

// Results returns what the log has said so far.
func (r *Reader) Results(now time.Time) Results {
	results := Results{Progress: r.done(), Metrics: r.metrics.last(), Diverged: r.metrics.diverged(r.ended)}
	if end, known := r.estimate.end(now); known && !r.ended {
		results.EstimatedEnd = devices.Known(end.UTC().Round(100 * time.Millisecond))
	}
	return results
}

// History returns each metric over time, in the order of [SortNames].
func (r *Reader) History() []Series { return r.metrics.history() }

// Cause returns the error that the log ends with. It is the cause only if the job has failed.
func (r *Reader) Cause() Cause { return r.causes.cause() }

func (r *Reader) text(p []byte) {
	r.stretch = append(r.stretch, p[:min(len(p), MaxLineBytes-len(r.stretch))]...)
}

func (r *Reader) move(m move, _ int) {
	if m == eraseLine || m == eraseBelow || m == right {
		return
	}
	r.take(m == up)
	r.stretch, r.taken = r.stretch[:0], 0
	r.redrawn, r.torn = m != newLine, false
}

// take reads the stretch. Text that a program prints straight after a bar is a line of its own.
func (r *Reader) take(nested bool) {
	if len(r.stretch) == r.taken || r.torn {
		return
	}
	r.tokens = r.tokens[:0].split(r.stretch, r.parser.words)
	rest := r.tokens
	if len(r.stretch) == MaxLineBytes && len(rest) > 0 {
		rest = rest[:len(rest)-1] // it may be half a number
	}
	for start := 0; len(rest) > 0; {
		n := endOfBar(rest)
		end := len(r.stretch)
		if n < len(rest) {
			end = rest[n-1].end
		}
		if end > r.taken {
			r.read(start, end, rest[:n], nested)
		}
		start, rest = end, rest[n:]
	}
	r.taken = len(r.stretch)
}

// endOfBar returns how many tokens there are up to the bracket that closes "3/10 [00:01<00:02, ...]", or else all.
func endOfBar(t tokens) int {
	depth := 0
	for i := range t {
		switch c := t[i].char; {
		case c == '[' && (depth > 0 || t.at(i+1).kind == figure && t.at(i+2).char == '<'):
			depth++
		case c == ']' && depth > 0:
			if depth--; depth == 0 && t.at(i+1).gap != oneSpace && t.at(i+1).char != ',' {
				return i + 1
			}
		}
	}
	return len(t)
}

func (r *Reader) read(start, end int, t tokens, nested bool) {
	if r.causes.see(r.stretch[start:end], t) {
		return
	}
	line := r.stretch
	if start == 0 {
		if row := r.tables.rewrite(line[:end], t); row != nil {
			r.row = r.row[:0].split(row, r.parser.words)
			line, t = row, r.row
		}
	}
	f := r.parser.parse(line, t)
	f.loop.nested = nested
	reports := r.metrics.accept(f)
	if !reports && !f.counts() && !f.loop.seen && f.epochs == 0 && f.steps == 0 {
		return
	}
	moved := r.progress.see(f, reports, r.now)
	r.estimate.see(r.progress.measure(), r.now)
	if reports {
		r.metrics.add(f, r.point(), r.parser.words)
	}
	switch {
	case f.loop.bar && moved:
		r.causes.worked(barWork)
	case !f.loop.bar && (moved || f.known) && t.at(0).name != "wandb":
		r.causes.worked(lineWork)
	}
}

func (r *Reader) done() devices.Reading[float64] {
	return devices.KnownIf(math.Round(r.estimate.last.done*1e6)/1e6, r.estimate.last.known)
}

func (r *Reader) point() Point {
	p := Point{Seconds: float64(r.now.Sub(r.started).Milliseconds()) / 1000, Progress: r.done()}
	for _, epoch := range [...]count{r.progress.partEpoch, r.progress.epochs.count} {
		if epoch.seen && Value(epoch.n).Finite() {
			p.Epoch = devices.Known(epoch.n)
		}
	}
	if step := r.progress.lastStep; step.seen && Value(step.n).Finite() {
		p.Step = devices.Known(step.n)
	}
	return p
}
