// Package terminal runs a Bubble Tea model on the user's terminal. It takes the place of Bubble
// Tea's renderer, which wakes on a timer and sends whole lines: it paints only after a message,
// and only the cells that changed.
package terminal

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	_ "github.com/devtop/devtop/internal/ui/termquiet" // wherever Bubble Tea is linked
)

const (
	enterModes = ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.ResetModeAutoWrap +
		ansi.SetModeBracketedPaste + ansi.SetModeMouseNormal + ansi.SetModeMouseExtSgr
	leaveModes = ansi.ResetStyle + ansi.ResetModeMouseExtSgr + ansi.ResetModeMouseNormal + ansi.ResetModeBracketedPaste +
		ansi.SetModeAutoWrap + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor

	// leaveTimeout is how long a terminal that has stopped reading may delay the exit.
	leaveTimeout = 2 * time.Second
	// maxSide bounds the memory that a wrongly reported size can take.
	maxSide = 1000
)

var errClosed = errors.New("the terminal was closed")

// Terminal is a keyboard and a screen.
type Terminal struct {
	in, out *os.File
	before  *term.State

	// mu keeps frames from being written while the terminal is the shell's.
	mu      sync.Mutex
	entered bool

	raw atomic.Bool
	// wiped says that the screen may no longer show the last frame.
	wiped atomic.Bool
}

// Open returns the terminal on standard output, if there is one that can move its cursor.
// Keys come from the controlling terminal if standard input is something else.
func Open() (t *Terminal, ok bool) {
	if !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, false
	}
	t = &Terminal{in: os.Stdin, out: os.Stdout}
	var err error
	if !term.IsTerminal(int(t.in.Fd())) {
		if t.in, err = os.Open("/dev/tty"); err != nil {
			return nil, false
		}
	}
	return t, true
}

func (t *Terminal) enter() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, err := term.MakeRaw(int(t.in.Fd()))
	if err != nil {
		return err
	}
	if t.before == nil {
		t.before = before
	}
	t.entered = true
	t.raw.Store(true)
	t.wiped.Store(true)
	_, err = t.out.WriteString(enterModes)
	return err
}

// leave gives the terminal back. Errors only mean that nobody is there to see it.
func (t *Terminal) leave() {
	written := make(chan struct{})
	go func() {
		defer close(written)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.entered {
			t.entered = false
			_, _ = t.out.WriteString(leaveModes)
		}
	}()
	select {
	case <-written:
	case <-time.After(leaveTimeout):
	}
	if t.raw.Swap(false) {
		_ = term.Restore(int(t.in.Fd()), t.before)
	}
}

// inBackground reports whether a shell has the terminal, so that taking it would stop this process.
func (t *Terminal) inBackground() bool {
	group, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}

// leaveOnPanic is deferred, so that the trace lands on the shell's screen.
func (t *Terminal) leaveOnPanic() {
	if cause := recover(); cause != nil {
		t.leave()
		panic(cause)
	}
}

func (t *Terminal) size() tea.WindowSizeMsg {
	width, height, err := term.GetSize(int(t.out.Fd()))
	if err != nil || width == 0 || height == 0 {
		width, height = 80, 24 // as on a serial line
	}
	return tea.WindowSizeMsg{Width: min(width, maxSide), Height: min(height, maxSide)}
}

// keyboard turns the end of input into an error, since Bubble Tea would run on without it.
// It must not be a file: for a file, Bubble Tea 1 makes a reader that it closes in the middle of a read.
type keyboard struct{ io.Reader }

func (k keyboard) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = errClosed
	}
	return n, err
}
