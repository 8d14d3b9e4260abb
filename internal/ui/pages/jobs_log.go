package pages

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// The page reads so much of the end of a log for a preview, and once the log has the whole page.
const previewBytes, wholeBytes = 64 << 10, 1 << 20

// jobLog is the end of one job's log, as a terminal would show it.
type jobLog struct {
	id    int
	whole bool
	// fetched says that a chunk or an error has come.
	fetched bool
	err     error
	attempt int
	// next is the offset to read from. behind says that the log has more, and cutShort that its start is missing.
	next             int64
	behind, cutShort bool

	terminal *joblog.Screen
	// settled are the lines that can no longer change, and size their bytes.
	settled []string
	size    int

	// lines are all of them, wrapped to width. A width of 0 means that they must be wrapped again.
	lines []string
	width int
	// top is the first of them in view, and room where they are shown.
	top  screen.Cursor
	room canvas.Rect
	// paused says that the user has scrolled up or searches, so the text must keep still.
	paused bool

	query   string
	pattern *regexp.Regexp
	// matches are places in lines, and match is the current one among them.
	matches []int
	match   int
}

func (l *jobLog) unread() bool {
	return l.id != 0 && (!l.fetched || l.behind && l.err == nil && !l.paused)
}

func (l *jobLog) reads() []paneRead {
	if l.id == 0 || l.paused && l.fetched {
		return nil
	}
	id, whole := l.id, l.whole
	q := job.LogQuery{Selection: job.WithID(id), Offset: l.next, Bytes: previewBytes}
	if whole {
		q.Bytes = wholeBytes
	}
	fromEnd := !l.fetched || l.behind
	if fromEnd {
		q.Offset = -q.Bytes
	}
	return []paneRead{func(ctx context.Context, service machine.Service) func() {
		chunk, err := service.Log(ctx, q)
		return func() {
			if l.id == id && l.whole == whole && (!l.paused || !l.fetched) {
				l.add(chunk, fromEnd, err)
			}
		}
	}}
}

func (l *jobLog) add(chunk job.Chunk, fromEnd bool, err error) {
	switch l.err = err; {
	case err != nil:
		l.fetched, l.behind = true, true
		return
	case fromEnd:
		l.terminal, l.cutShort = joblog.NewScreen(l.keep), chunk.Offset > 0
		l.settled, l.size = nil, 0
	case chunk.Attempt != l.attempt || chunk.Offset != l.next || chunk.Size < l.next || !l.fetched:
		l.fetched = false // another attempt, or the file was cut short
		return
	case len(chunk.Data) == 0:
		return
	}
	_, _ = l.terminal.Write(chunk.Data) // it never fails
	l.attempt, l.next = chunk.Attempt, chunk.Next()
	l.fetched, l.behind = true, chunk.Next() < chunk.Size
	l.width = 0
}

// keep bounds the memory by what is shown, as a few bytes of a log can move the cursor far.
func (l *jobLog) keep(line string) {
	const perLine = 16
	l.settled, l.size = append(l.settled, line), l.size+len(line)+perLine
	for l.size > 2*wholeBytes {
		l.size -= len(l.settled[0]) + perLine
		l.settled, l.cutShort = l.settled[1:], true
	}
}

func (l *jobLog) fit(room canvas.Rect) {
	if room.Empty() {
		return
	}
	if l.width != room.W {
		l.wrap(room.W)
	}
	if l.room = room; !l.paused || l.top.Index > l.lastTop() {
		l.top.Index = l.lastTop()
	}
}

// wrap also finds the matches, in the whole lines so that none is lost at a break.
func (l *jobLog) wrap(width int) {
	l.lines, l.matches = l.lines[:0], nil
	if l.width = width; l.terminal == nil {
		return
	}
	for _, line := range slices.Concat(l.settled, l.terminal.Rest()) {
		if l.pattern != nil {
			if at := l.pattern.FindStringIndex(line); at != nil {
				l.matches = append(l.matches, len(l.lines)+canvas.Width(line[:at[0]])/max(width, 1))
			}
		}
		if len(line) > width && canvas.Width(line) > width {
			line = ansi.Hardwrap(line, width, true)
		}
		l.lines = slices.AppendSeq(l.lines, strings.SplitSeq(line, "\n"))
	}
	l.match = max(min(l.match, len(l.matches)-1), 0)
}

func (l *jobLog) lastTop() int { return max(len(l.lines)-l.room.H, 0) }

func (l *jobLog) list() list {
	lines := scrolling(&l.top, len(l.lines), l.room.H)
	lines.then = func() { l.paused = l.top.Index < l.lastTop() }
	return lines
}

// search goes to the latest line that has the text, in any case.
func (l *jobLog) search(text string) {
	if text == l.query {
		return
	}
	if l.query, l.pattern = text, nil; text != "" {
		l.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(text, "?")))
	}
	l.wrap(l.room.W)
	l.match = 0
	l.toMatch(-1)
}

func (l *jobLog) toMatch(step int) {
	if n := len(l.matches); n > 0 {
		l.match = (l.match + step + n) % n
		l.list().moveTo(l.matches[l.match] - l.room.H/2)
		l.paused = true
	}
}

func (l *jobLog) draw(a canvas.Area, j *job.Job, facts []screen.Phrase) {
	place, top := linesOf(a.Bounds()), l.top.Index
	lines, b := a.Sub(place), draw.NewBox(a)
	b.Top.Label("log of job "+strconv.Itoa(j.ID), draw.Bold(draw.Plain))
	switch {
	case l.paused:
		b.Top.Tag("paused", draw.Toned(screen.Warning))
	case j.State == job.Running && l.err == nil:
		b.Top.Tag("live", draw.Accent)
	}
	if l.pattern != nil {
		found := "no match"
		if len(l.matches) > 0 {
			found = strconv.Itoa(l.match+1) + " of " + strconv.Itoa(len(l.matches))
		}
		b.Top.Label("/"+l.query+" "+found, draw.Toned(screen.Warning))
	}
	b.Top.Label(j.Command, draw.Muted)
	if l.err != nil {
		b.Bottom.Label(l.err.Error(), draw.Toned(screen.Danger))
	} else if l.cutShort && (top == 0 || l.pattern != nil) {
		b.Bottom.Label("for the earlier lines: devtop logs "+strconv.Itoa(j.ID), draw.Toned(screen.Warning))
	}
	b.Bottom.Phrases(facts)
	b.Scrollbar(place, top, len(l.lines))
	for i, line := range draw.Lines(lines, top, len(l.lines)) {
		l.drawLine(line, i)
	}
	switch {
	case len(l.lines) > 0 || !l.fetched || l.err != nil:
	case j.Attempts == 0:
		draw.Placeholder(lines, "it has not started")
	default:
		draw.Placeholder(lines, "it has printed nothing")
	}
}

func (l *jobLog) drawLine(line canvas.Area, index int) {
	text := l.lines[index]
	line.Text(0, 0, text, draw.Plain)
	if at := strings.Index(text, "█"); at >= 0 { // a solid bar would outshine the figures
		line.Text(canvas.Width(text[:at]), 0, text[at:len(text)-len(strings.TrimLeft(text[at:], "█▉▊▋▌▍▎▏"))], draw.Border)
	}
	if len(l.matches) == 0 {
		return
	}
	style := canvas.Style{Fg: draw.Muted.Fg, Reverse: true}
	if l.matches[l.match] == index {
		style = canvas.Style{Fg: canvas.Ink(screen.Warning), Bold: true, Reverse: true}
	}
	for _, at := range l.pattern.FindAllStringIndex(text, -1) {
		line.Text(canvas.Width(text[:at[0]]), 0, text[at[0]:at[1]], style)
	}
}
