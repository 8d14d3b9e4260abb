package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/stream"
)

const (
	// exitGrace is how long ssh may take to exit once its output has ended.
	exitGrace    = 2 * time.Second
	fetchTimeout = 20 * time.Second
	// coldFetchTimeout applies once the host's devtop has said that it waits for a driver to start.
	coldFetchTimeout = 3 * time.Minute
)

var errChatter = errors.New("it sent over 1 MiB that is not from devtop")

// link is one ssh or srun running `devtop record`, or another subcommand that writes lines.
type link struct {
	host   Host
	cmd    *exec.Cmd
	kill   context.CancelFunc
	input  io.WriteCloser
	output io.ReadCloser
	lines  *stream.LineReader
	stderr tail
	// started says that a snapshot has come, so the shell's chatter is over.
	started bool
}

// connect starts ssh, which is killed when ctx ends. The caller must call end.
func connect(ctx context.Context, host Host, recordArgs ...string) (*link, error) {
	if host.Secondary {
		recordArgs = append(recordArgs, "--all")
	}
	return startLink(ctx, host, "record", recordArgs...)
}

func startLink(ctx context.Context, host Host, subcommand string, args ...string) (*link, error) {
	ctx, kill := context.WithCancel(ctx)
	l, client := &link{host: host, kill: kill}, "OpenSSH's client"
	if host.Step != nil {
		l.cmd, client = host.Step.command(ctx, l, append([]string{subcommand}, args...)), "srun"
	} else {
		l.cmd = sshCommand(ctx, l, subcommand, args)
	}
	l.cmd.Stderr = &l.stderr
	var inputErr, outputErr error
	l.input, inputErr = l.cmd.StdinPipe()
	l.output, outputErr = l.cmd.StdoutPipe()
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		err = l.cmd.Start()
	}
	if err != nil {
		kill()
		return nil, fmt.Errorf("cannot start %s: %w", client, err)
	}
	l.lines = stream.NewLineReader(l.output)
	return l, nil
}

func sshCommand(ctx context.Context, l *link, subcommand string, args []string) *exec.Cmd {
	options := []string{
		"-T", "-x", "-C",
		"-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3",
		"-o", "LogLevel=ERROR", // QUIET would hide why it failed
		"-o", "ClearAllForwardings=yes",
		"-o", "ControlMaster=no", // use the user's shared connection, but leave none behind
	}
	cmd := exec.CommandContext(ctx, "ssh", l.host.sshArgs(options, subcommand, args...)...)
	// BatchMode does not reach the ssh for a jump host. With no terminal and no askpass, it cannot prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	cmd.WaitDelay = exitGrace / 4
	cmd.Cancel = func() error {
		defer l.output.Close()
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group has its proxy commands too
	}
	return cmd
}

// receive returns the next snapshot or reply, or io.EOF once ssh has nothing more to say.
func (l *link) receive() (stream.Message, error) {
	for from := l.lines.Consumed(); l.lines.Consumed()-from <= stream.MaxChatterBytes; {
		line, err := l.lines.Next()
		if errors.Is(err, stream.ErrTooLarge) {
			return stream.Message{}, fmt.Errorf("what it sent is %w", err)
		} else if err != nil {
			return stream.Message{}, io.EOF
		}
		// A banner without a final newline shares the first snapshot's line.
		start := bytes.Index(line, []byte(stream.LineStart))
		if start < 0 {
			continue
		}
		m, err := stream.Decode(line[start:])
		switch {
		case err == nil:
			m.Host, l.started = l.host.Name, true
			return m, nil
		case l.started || !errors.Is(err, stream.ErrNotSnapshot):
			return stream.Message{}, fmt.Errorf("what it sent is %w", err)
		}
	}
	return stream.Message{}, errChatter
}

// end stops ssh and returns why the link ended, given the error from receive.
func (l *link) end(cause error) error {
	defer l.kill()
	ended := errors.Is(cause, io.EOF)
	if ended {
		defer time.AfterFunc(exitGrace, l.kill).Stop()
	} else {
		l.kill()
	}
	_ = l.cmd.Wait() // the exit status says more than this error
	if !ended {
		return cause
	}
	if l.host.Step != nil {
		return explainStep(l.host, l.cmd.ProcessState.ExitCode(), l.stderr.String(), l.started)
	}
	return explainExit(l.host, l.cmd.ProcessState.ExitCode(), l.stderr.String(), l.started)
}

// Fetch returns one full snapshot of host. If ctx ends first, the error is its cause.
func Fetch(ctx context.Context, host Host) (snapshot devices.Snapshot, err error) {
	err = retryDropped(ctx, func() (err error) {
		snapshot, err = fetchOnce(ctx, host)
		return err
	})
	return snapshot, err
}

func fetchOnce(ctx context.Context, host Host) (devices.Snapshot, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	l, err := connect(ctx, host, "--count", "1")
	if err != nil {
		return devices.Snapshot{}, err
	}
	l.input.Close()
	expire := func(limit time.Duration) { giveUp(fmt.Errorf("no answer in %s", units.Typed(limit))) }
	defer time.AfterFunc(coldFetchTimeout, func() { expire(coldFetchTimeout) }).Stop()
	defer time.AfterFunc(fetchTimeout, func() {
		if !strings.Contains(l.stderr.String(), "driver to start") {
			expire(fetchTimeout)
		}
	}).Stop()
	m, err := l.receive()
	if m.Reply != nil {
		err = stream.ErrNotSnapshot
	}
	if err = l.end(err); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return m.Snapshot, err
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-4*units.KiB):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}
