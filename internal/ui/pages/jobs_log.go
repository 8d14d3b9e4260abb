package pages

import (
	"context"
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/viewport"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/canvas"
)

// maxLogBytes is how much of the end of a log the page keeps.
const maxLogBytes = 128 << 10

// jobLog is the end of one job's log.
type jobLog struct {
	id int
	// fetched says that a chunk or an error has come.
	fetched bool
	err     error
	attempt int
	// data ends at the offset next.
	data []byte
	next int64
	// behind says that the log has more than the latest chunk brought.
	behind bool

	// lines is data wrapped to width. A width of 0 means that it must be wrapped again.
	lines  []string
	width  int
	scroll viewport.Model
	// paused says that the user has scrolled up, so the text must keep still.
	paused bool
}

func (l *jobLog) unread() bool { return l.id != 0 && !l.fetched }

// reader returns the slow half of a fetch, which runs in a command. That returns the half that changes l.
func (l *jobLog) reader() func(context.Context, machine.Service) func() {
	id, offset := l.id, l.next
	if !l.fetched || l.behind {
		offset = -maxLogBytes
	}
	if id == 0 || l.paused {
		return func(context.Context, machine.Service) func() { return func() {} }
	}
	return func(ctx context.Context, service machine.Service) func() {
		chunk, err := service.Log(ctx, job.LogQuery{Selection: job.WithID(id), Offset: offset, Bytes: 2 * maxLogBytes})
		return func() {
			if l.id == id && !l.paused {
				l.add(chunk, offset < 0, err)
			}
		}
	}
}

func (l *jobLog) add(chunk job.Chunk, fromEnd bool, err error) {
	switch l.err = err; {
	case err != nil:
		l.fetched, l.behind = true, true
		return
	case fromEnd:
		l.data = l.data[:0]
	case chunk.Attempt != l.attempt || chunk.Offset != l.next || chunk.Size < l.next:
		*l = jobLog{id: l.id} // another attempt, or the file was cut short
		return
	case len(chunk.Data) == 0:
		return
	}
	l.data = append(l.data, chunk.Data...)
	l.data = slices.Delete(l.data, 0, max(len(l.data)-maxLogBytes, 0))
	l.fetched, l.attempt, l.next, l.behind, l.width = true, chunk.Attempt, chunk.Next(), chunk.Next() < chunk.Size, 0
}

// cutShort reports whether the log has more before what is kept.
func (l *jobLog) cutShort() bool { return l.next > int64(len(l.data)) }

func (l *jobLog) fit(room canvas.Rect) {
	if room.Empty() {
		return
	}
	if l.width != room.W {
		l.lines, l.width = logLines(string(l.data), room.W), room.W
	}
	if fitViewport(&l.scroll, room, len(l.lines)); !l.paused {
		l.scroll.GotoBottom()
	}
}

func (l *jobLog) scrollTo(line int) {
	l.scroll.SetYOffset(line)
	l.paused = !l.scroll.AtBottom()
}

// logLines turns a program's output into plain lines. Colours and other commands to the terminal are
// dropped, and of a progress bar that rewrites its line only the latest state is kept.
func logLines(output string, width int) []string {
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimRight(ansi.Strip(strings.ToValidUTF8(line, "?")), "\r\n")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		line = text.Clean(strings.ReplaceAll(line, "\t", "    "))
		if len(line) > width {
			line = ansi.Hardwrap(line, width, true)
		}
		lines = slices.AppendSeq(lines, strings.SplitSeq(line, "\n"))
	}
	return lines
}
