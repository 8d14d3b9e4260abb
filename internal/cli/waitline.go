package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	// A summary longer than this gives way to counts. `devtop queue` has the rest.
	summaryCells = 160
	// The waiters of a sweep start together, and need this long to learn which of them is first.
	redrawInterval = time.Second
)

// audience says who reads standard error.
type audience int

const (
	logging    audience = iota // a pipe or a file
	watching                   // a terminal, whose user is waiting for this command
	background                 // a terminal, whose user is doing something else
)

func audienceOfStderr() audience {
	if !term.IsTerminal(syscall.Stderr) {
		return logging
	}
	// A script has no job control, and marks what it starts with & by ignoring Ctrl-C for it.
	group, err := unix.IoctlGetInt(syscall.Stderr, unix.TIOCGPGRP)
	if err == nil && group != unix.Getpgrp() || signal.Ignored(syscall.SIGINT) {
		return background
	}
	return watching
}

// waitLine tells a waiter where it stands. It is one line that is kept up to date for someone who
// is watching, and is otherwise said once. Of a sweep in the background, only the first speaks.
type waitLine struct {
	out    io.Writer
	prefix string
	styles func() table.Styles
	began  time.Time

	mu          sync.Mutex
	busy        machine.Waiting
	redraw      *time.Timer
	drawn       string // the live line that is on the screen
	said, ended bool
	behind      bool   // an equal request has been ahead, and spoke for it
	fault       string // the last that was said
}

func newWaitLine(p *program) *waitLine {
	return &waitLine{
		out: p.stderr, prefix: p.prefix(), began: time.Now(),
		styles: sync.OnceValue(func() table.Styles { return p.stylesFor(syscall.Stderr) }),
	}
}

func (l *waitLine) show(busy machine.Waiting) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy = busy
	l.behind = l.behind || busy.SameAhead > 0
	if busy.Faulty && busy.Summary != l.fault {
		l.erase()
		l.fault = busy.Summary
		fmt.Fprintln(l.out, text.Clean(l.prefix+"still waiting, despite a fault: "+l.fault))
	}
	switch audienceOfStderr() {
	case logging:
		l.sayOnce()
	case watching:
		l.draw()
	case background:
		if l.redraw == nil {
			l.redrawSoon()
		}
	}
}

func (l *waitLine) sayOnce() {
	if !l.said && !l.busy.Faulty {
		fmt.Fprintln(l.out, text.Clean(fmt.Sprintf("%swaiting, #%d in the queue; %s", l.prefix, l.busy.Place, summarize(l.busy))))
		l.said = true
	}
}

func (l *waitLine) redrawSoon() {
	if l.redraw != nil {
		l.redraw.Reset(redrawInterval)
		return
	}
	l.redraw = time.AfterFunc(redrawInterval, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		switch {
		case l.ended:
		case audienceOfStderr() == watching:
			l.draw()
		case !l.behind:
			l.sayOnce()
		}
	})
}

func (l *waitLine) draw() {
	styles, place := l.styles(), ""
	if l.busy.Place > 0 {
		place = ", " + styles.Render(screen.Accent, fmt.Sprintf("#%d in the queue", l.busy.Place))
	}
	line := l.prefix + styles.Render(screen.Warning, "waiting "+units.Span(time.Since(l.began))) + place + "; " + styles.Render(screen.Muted, summarize(l.busy))
	width, _, err := term.GetSize(syscall.Stderr)
	if err != nil || width < 2 || os.Getenv("TERM") == "dumb" {
		l.sayOnce()
		return
	}
	if line != l.drawn {
		fmt.Fprint(l.out, "\r", ansi.Truncate(line, width-1, "..."), ansi.EraseLineRight)
	}
	l.drawn, l.said = line, true
	l.redrawSoon()
}

// erase takes the live line away, unless the job has been sent to the background since it was drawn.
func (l *waitLine) erase() {
	if l.drawn != "" && audienceOfStderr() == watching {
		fmt.Fprint(l.out, "\r", ansi.EraseLineRight)
	}
	l.drawn = ""
}

func (l *waitLine) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.erase()
}

// summarize lists what is in the way, with devices that share a reason together and locks first.
func summarize(busy machine.Waiting) string {
	if len(busy.Obstacles) == 0 {
		return busy.Summary
	}
	summary := groupObstacles(busy.Obstacles, func(o devices.Obstacle) string { return o.Reason })
	if ansi.StringWidth(summary) <= summaryCells {
		return summary
	}
	return ansi.Truncate(groupObstacles(busy.Obstacles, briefReason), summaryCells, "...") + "; see devtop queue"
}

func briefReason(o devices.Obstacle) string {
	switch {
	case len(o.Holders) > 0:
		return "locked by " + o.Holders[0].User
	case o.State == devices.StateFree || o.State == devices.StateYours:
		return o.Reason
	}
	return string(o.State)
}

func groupObstacles(obstacles []devices.Obstacle, reasonOf func(devices.Obstacle) string) string {
	var reasons []string
	ids := map[string][]string{}
	for _, locked := range []bool{true, false} {
		for _, o := range obstacles {
			if reason := reasonOf(o); (len(o.Holders) > 0) == locked {
				if !slices.Contains(reasons, reason) {
					reasons = append(reasons, reason)
				}
				ids[reason] = append(ids[reason], o.ID)
			}
		}
	}
	for i, reason := range reasons {
		if reasons[i] = naming.FormatList(ids[reason]) + " " + reason; len(ids[reason]) > 2 {
			reasons[i] = text.Count(len(ids[reason]), "device") + " " + reason
		}
	}
	return strings.Join(reasons, "; ")
}
