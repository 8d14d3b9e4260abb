package testrig

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// endMark follows a program's last output through the pty, to show when all of it has been read.
// It is a control string that terminals ignore.
const endMark = "\x1b_end\x1b\\"

// Terminal is a pseudo-terminal with an emulator on its far side, which answers queries.
type Terminal struct {
	cmd           *exec.Cmd
	master, slave *os.File
	before        *term.State
	ended         chan struct{} // the program has ended
	drained       chan struct{} // and its output has been read

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      []byte
	modes    map[ansi.Mode]bool
}

// StartTerminal runs cmd in a session of its own, with a new terminal on the streams it has not set.
func StartTerminal(t testing.TB, cmd *exec.Cmd, cols, rows int) *Terminal {
	t.Helper()
	master, slave, err := OpenPty(cols, rows)
	must(t, err)
	tm := &Terminal{
		cmd: cmd, master: master, slave: slave, ended: make(chan struct{}), drained: make(chan struct{}),
		emulator: vt.NewEmulator(cols, rows), modes: map[ansi.Mode]bool{},
	}
	tm.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { tm.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { tm.modes[mode] = false },
	})
	tm.before, err = term.GetState(int(slave.Fd()))
	must(t, err)
	must(t, StartOnPty(cmd, slave))
	go tm.read(master)
	go tm.answer()
	go func() {
		_ = cmd.Wait()
		close(tm.ended)
		if _, err := slave.WriteString(endMark); err != nil {
			master.Close() // macOS revokes a terminal when its session ends
		}
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		master.Close()
		<-tm.ended
		<-tm.drained
		slave.Close()
		tm.emulator.InputPipe().(io.Closer).Close()
	})
	return tm
}

// OpenPty returns the two ends of a new terminal. Closing master interrupts a read of it.
func OpenPty(cols, rows int) (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), "pty"), slave, pty.Setsize(slave, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)})
}

// StartOnPty starts cmd with slave as its controlling terminal, and on the streams it has not set.
func StartOnPty(cmd *exec.Cmd, slave *os.File) error {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	if cmd.Stderr == nil {
		cmd.Stderr, cmd.SysProcAttr.Ctty = slave, 2
	}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.SysProcAttr.Ctty = slave, 1
	}
	if cmd.Stdin == nil {
		cmd.Stdin, cmd.SysProcAttr.Ctty = slave, 0
	}
	return cmd.Start()
}

func (tm *Terminal) read(from io.Reader) {
	defer close(tm.drained)
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		tm.mu.Lock()
		searched := max(len(tm.raw)-len(endMark), 0) // the mark may come in two reads
		tm.raw = append(tm.raw, buffer[:n]...)
		output, _, last := bytes.Cut(tm.raw[searched:], []byte(endMark))
		tm.raw = tm.raw[:searched+len(output)]
		_, _ = tm.emulator.Write(buffer[:n])
		tm.mu.Unlock()
		if last || err != nil {
			return
		}
	}
}

func (tm *Terminal) answer() {
	_, _ = io.Copy(tm.master, tm.emulator)
	_, _ = io.Copy(io.Discard, tm.emulator) // after a hang-up, so that the emulator never blocks
}

// Type sends keys as one write.
func (tm *Terminal) Type(keys string) { _, _ = tm.master.WriteString(keys) }

// Screen returns the text now on the screen.
func (tm *Terminal) Screen() string {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	return tm.emulator.String()
}

// Raw returns every byte that the program has written.
func (tm *Terminal) Raw() []byte {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	return bytes.Clone(tm.raw)
}

// WaitFor waits until text is on the screen.
func (tm *Terminal) WaitFor(t testing.TB, text string) {
	t.Helper()
	tm.WaitUntil(t, "the text "+text, func(screen string) bool { return strings.Contains(screen, text) })
}

// WaitUntil waits until the screen satisfies cond.
func (tm *Terminal) WaitUntil(t testing.TB, what string, cond func(screen string) bool) {
	t.Helper()
	if !within(waitTimeout, func() bool { return cond(tm.Screen()) }) {
		t.Fatalf("gave up waiting for %s; the screen is:\n%s", what, tm.Screen())
	}
}

// Resize changes the size, which signals the program.
func (tm *Terminal) Resize(cols, rows int) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	tm.emulator.Resize(cols, rows)
	_ = pty.Setsize(tm.slave, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)})
}

// Hangup closes the terminal, as when a connection drops.
func (tm *Terminal) Hangup() { tm.master.Close() }

// Wait returns the program's exit code, as in [Result], once all its output has been read.
func (tm *Terminal) Wait(t testing.TB) int {
	t.Helper()
	for _, done := range []chan struct{}{tm.ended, tm.drained} {
		select {
		case <-done:
		case <-time.After(waitTimeout):
			t.Fatalf("%q did not end; the screen is:\n%s", tm.cmd.Args, tm.Screen())
		}
	}
	return exitCode(tm.cmd.ProcessState)
}

// Restored fails the test unless the terminal is as the program found it.
func (tm *Terminal) Restored(t testing.TB) {
	t.Helper()
	if after, err := term.GetState(int(tm.slave.Fd())); err != nil || *after != *tm.before {
		t.Errorf("the line settings were left changed (%v):\nbefore %+v\nafter  %+v", err, tm.before, after)
	}
	tm.mu.Lock()
	defer tm.mu.Unlock()
	if tm.emulator.IsAltScreen() || tm.emulator.CursorHidden() {
		t.Errorf("alternate screen: %v, cursor hidden: %v", tm.emulator.IsAltScreen(), tm.emulator.CursorHidden())
	}
	for mode, on := range tm.modes {
		if on != (mode == ansi.ModeTextCursorEnable || mode == ansi.ModeAutoWrap) {
			t.Errorf("mode %d was left %v", mode.Mode(), on)
		}
	}
}
