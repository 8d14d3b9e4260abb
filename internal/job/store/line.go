package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/tree"
)

// The kinds of line. docs/dev/job-store.md describes them.
const (
	kindStore      = "store"
	kindJob        = "job"
	kindSubmission = "submission"
	kindStart      = "start"
	kindProcess    = "process"
	kindUnstart    = "unstart"
	kindEnd        = "end"
	kindCancel     = "cancel"
	kindBump       = "bump"
	kindCode       = "code"
	kindRetried    = "retried"
	kindPause      = "pause"
	kindResume     = "resume"
	kindSet        = "set"
	kindReported   = "reported"
)

const (
	checksumDigits = 8
	// tornMark closes a line whose writer was killed. Nobody relied on that line, so it is no damage.
	tornMark = " torn\n"
)

// line is one line of the journal, with its body still unread: most bodies are never needed.
type line struct {
	kind, word, body []byte
	id               int
	time             int64 // Unix microseconds
}

func parseLine(raw []byte) (l line, ok bool) {
	if len(raw) <= checksumDigits+1 {
		return l, false
	}
	rest := raw[checksumDigits+1 : len(raw)-1]
	if sum, err := strconv.ParseUint(string(raw[:checksumDigits]), 16, 32); err != nil || uint32(sum) != crc32.ChecksumIEEE(rest) {
		return l, false
	}
	var fields [4][]byte
	for i := range fields {
		fields[i], rest, _ = bytes.Cut(rest, []byte(" "))
	}
	id, idErr := strconv.Atoi(string(fields[1]))
	micros, timeErr := strconv.ParseInt(string(fields[2]), 10, 64)
	return line{kind: fields[0], id: id, time: micros, word: fields[3], body: rest}, idErr == nil && timeErr == nil
}

func (l line) number() int {
	n, _ := strconv.Atoi(string(l.word))
	return n
}

// Lines is changes that are written to the journal together.
type Lines struct {
	buffer []byte
	err    error
}

func addLine[Body any](l *Lines, kind string, id int, at time.Time, word string, body Body) {
	encoded, err := json.Marshal(body)
	if err != nil {
		l.err = err
	}
	rest := fmt.Appendf(nil, "%s %d %d %s %s", kind, id, at.UnixMicro(), word, encoded)
	l.buffer = fmt.Appendf(l.buffer, "%08x %s\n", crc32.ChecksumIEEE(rest), rest)
}

func (l *Lines) note(kind string, id, number int) {
	addLine(l, kind, id, time.Now(), strconv.Itoa(number), struct{}{})
}

// Start says that an attempt, counted from 1, may now run.
func (l *Lines) Start(id, attempt int, start Start) {
	addLine(l, kindStart, id, time.Now(), strconv.Itoa(attempt), start)
}

// Process names the first process of the running attempt.
func (l *Lines) Process(id int, p tree.Process) { addLine(l, kindProcess, id, time.Now(), "0", p) }

// Unstart takes back a start whose command never ran.
func (l *Lines) Unstart(id int) { l.note(kindUnstart, id, 0) }

// End ends the running attempt, or a queued job.
func (l *Lines) End(id int, at time.Time, end End) {
	addLine(l, kindEnd, id, at, string(end.State), end)
}

// Cancel ends a queued job, or asks for the end of a running one.
func (l *Lines) Cancel(id int) { l.note(kindCancel, id, 0) }

// Bump puts a job before all others.
func (l *Lines) Bump(id int) { l.note(kindBump, id, 0) }

// Pause keeps a queued job from starting. Failures is how many made its sweep stop, or 0 if its user asked.
func (l *Lines) Pause(id, failures int) { l.note(kindPause, id, failures) }

// Resume undoes Pause.
func (l *Lines) Resume(id int) { l.note(kindResume, id, 0) }

// Set changes a job that has not ended.
func (l *Lines) Set(id int, c job.Changes) { addLine(l, kindSet, id, time.Now(), "0", c) }

// NewCode gives a queued job other code than its submission's.
func (l *Lines) NewCode(id int, saved code.Saved) { addLine(l, kindCode, id, time.Now(), "0", saved) }

// Retried says that a job has been queued again under a new id.
func (l *Lines) Retried(id, as int) { l.note(kindRetried, id, as) }

// Submit queues commands under the ids from first on, which come from [Writer.Reserve].
// The submission's line comes last, and the jobs count only with it.
func (l *Lines) Submit(first int, s Submission, commands []Command) {
	now := time.Now()
	s.Barriers = Barriers(commands)
	for i, command := range commands {
		addLine(l, kindJob, first+i, now, strconv.Itoa(first), command)
	}
	for range min(len(commands), 2) { // twice, or damage to one line would harm a whole sweep
		addLine(l, kindSubmission, first, now, strconv.Itoa(len(commands)), s)
	}
}

// Empty reports whether there are no lines.
func (l Lines) Empty() bool { return len(l.buffer) == 0 }

// Add adds other lines after l's.
func (l *Lines) Add(other Lines) {
	l.buffer, l.err = append(l.buffer, other.buffer...), errors.Join(l.err, other.err)
}
