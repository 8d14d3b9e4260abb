package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
)

// firstWindow is how much of the end of a log is tried first, for its last lines.
const firstWindow = 64 * units.KiB

// lineFilter picks lines of a log. The zero value takes all.
type lineFilter struct {
	last int
	grep string // in lower case
}

// logLines reads one job's log as the lines that a terminal would show.
type logLines struct {
	lineFilter
	service machine.Service
	query   job.LogQuery
	// chunk is the latest that came.
	chunk  job.Chunk
	screen *joblog.Screen
	emit   func(line string)
}

func (l *logLines) restart(attempt int, offset int64) {
	l.query.Attempt, l.query.Offset = attempt, offset
	l.screen = joblog.NewScreen(l.offer)
}

func (l *logLines) offer(line string) {
	if strings.Contains(strings.ToLower(line), l.grep) {
		l.emit(line)
	}
}

// read goes on to the end of the log as it is now. With final, the unfinished last line counts too.
func (l *logLines) read(ctx context.Context, final bool) (err error) {
	for more := true; more; more = len(l.chunk.Data) == chunkBytes {
		if l.chunk, err = l.service.Log(ctx, l.query); err != nil {
			return err
		}
		if l.chunk.Size < l.query.Offset { // it was emptied
			l.restart(l.chunk.Attempt, 0)
			return nil
		}
		_, _ = l.screen.Write(l.chunk.Data)
		l.query.Attempt, l.query.Offset = l.chunk.Attempt, l.chunk.Next()
	}
	if l.screen.Flush(); final || l.chunk.State.Ended() || l.chunk.Attempt < l.chunk.Attempts {
		for _, line := range l.screen.Rest() {
			l.offer(line)
		}
		l.restart(l.query.Attempt, l.query.Offset)
	}
	return nil
}

// start prints what the log has so far. For its last lines, it reads ever more of its end until there are enough.
func (l *logLines) start(ctx context.Context, final bool, show func(string)) error {
	if l.last == 0 {
		l.emit = show
		l.restart(l.query.Attempt, 0)
		return l.read(ctx, final)
	}
	var lines []string
	l.emit = func(line string) { lines = append(lines[max(len(lines)-l.last, 0):], line) }
	for window := int64(firstWindow); ; window *= 16 {
		lines = nil
		l.restart(l.query.Attempt, -window)
		if err := l.read(ctx, final); err != nil {
			return err
		}
		if len(lines) > l.last || window >= l.chunk.Size { // the first of a window may lack its start
			break
		}
	}
	for _, line := range lines[max(len(lines)-l.last, 0):] {
		show(line)
	}
	l.emit = show
	return nil
}

// printLogLines prints the lines of the jobs' logs. Those of several jobs each have their id before them.
func printLogLines(ctx context.Context, p *program, service machine.Service, jobs []job.Job, o logOptions) error {
	out := bufio.NewWriter(p.stdout) // p.stdout keeps any failure
	defer out.Flush()
	var followed []*logLines
	for _, j := range jobs {
		if len(jobs) > 1 && j.Attempts < max(o.attempt, 1) && (!o.follow || o.attempt > 0) {
			continue
		}
		l := &logLines{lineFilter: o.lineFilter, service: service, query: job.LogQuery{Selection: job.WithID(j.ID), Attempt: o.attempt, Bytes: chunkBytes}}
		var text strings.Builder
		prefix := ""
		if len(jobs) > 1 {
			prefix = fmt.Sprint(j.ID, ": ")
		}
		err := l.start(ctx, !o.follow, func(line string) {
			if !o.asJSON {
				fmt.Fprintln(out, prefix+line)
			} else if text.Len() < job.MaxChunkBytes {
				text.WriteString(line + "\n")
			}
		})
		if err == nil && o.asJSON {
			err = printJSON(out, logResult{job.Version, p.here.Mark(), j.ID, l.chunk.Attempt, l.chunk.Path, 0, text.String()})
		}
		if err != nil {
			return err
		}
		if o.follow {
			followed = append(followed, l)
		}
	}
	return followLines(ctx, service, followed, out)
}

// followLines reads the logs until their jobs have ended, through later attempts.
func followLines(ctx context.Context, service machine.Service, logs []*logLines, out *bufio.Writer) error {
	for began := time.Now(); ; {
		byID, ids := map[int]*logLines{}, []int{}
		for _, l := range logs {
			if c := l.chunk; !c.State.Ended() || c.Attempt < c.Attempts {
				byID[c.ID], ids = l, append(ids, c.ID)
			}
		}
		if err := out.Flush(); err != nil || len(ids) == 0 {
			return err
		}
		if err := job.Pause(ctx, began); err != nil {
			return err
		}
		// One question finds the few that have started, of a sweep of thousands.
		listing, err := machine.First(service.Jobs(ctx, job.Query{IDs: ids, MaxQueued: 1}))
		if err != nil || len(listing.Jobs) == 0 {
			return err
		}
		for _, j := range listing.Jobs {
			l := byID[j.ID]
			if l.chunk.Attempt < l.chunk.Attempts {
				l.restart(l.chunk.Attempt+1, 0)
			}
			if err := l.read(ctx, false); err != nil {
				return err
			}
		}
	}
}
