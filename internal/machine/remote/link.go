package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/recording"
)

// exitGrace is how long ssh may take to exit once its output has ended.
const exitGrace = 2 * time.Second

// serverArgs start the [Server]. Every release takes them, and so can say which version it speaks.
var serverArgs = []string{"record", "--control"}

var errChatter = errors.New("it sent over 1 MiB that is not from devtop")

// link is one ssh or srun that runs a [Server].
type link struct {
	host   Host
	cmd    *exec.Cmd
	kill   context.CancelFunc
	input  io.WriteCloser
	output io.ReadCloser
	lines  *recording.LineReader
	stderr tail
	// started says that the server's greeting has come.
	started bool
}

// startLink starts ssh or srun. The caller must call end.
func startLink(host Host, t timeouts) (*link, error) {
	ctx, kill := context.WithCancel(context.Background())
	l, client := &link{host: host, kill: kill}, "OpenSSH's client"
	if host.Step != nil {
		l.cmd, client = host.Step.command(ctx, l, serverArgs), "srun"
	} else {
		l.cmd = sshCommand(ctx, l, t.silence)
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
	l.lines = recording.NewLineReader(l.output)
	return l, nil
}

func sshCommand(ctx context.Context, l *link, silence time.Duration) *exec.Cmd {
	const probe = 5 * time.Second
	options := []string{
		"-T", "-x", "-C",
		"-o", fmt.Sprint("ServerAliveInterval=", probe.Seconds()), "-o", fmt.Sprint("ServerAliveCountMax=", int(silence/probe)),
		"-o", "LogLevel=ERROR", // QUIET would hide why it failed
		"-o", "ClearAllForwardings=yes",
		"-o", "ControlMaster=no", // use the user's shared connection, but leave none behind
	}
	cmd := exec.CommandContext(ctx, "ssh", l.host.sshArgs(options, serverArgs[0], serverArgs[1:]...)...)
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

// nextLine passes over what a login script prints, which may share a line with what follows it.
// It returns io.EOF once the link has nothing more to say.
func (l *link) nextLine(until int64) ([]byte, error) {
	for l.lines.Consumed() <= until {
		line, err := l.lines.Next()
		if errors.Is(err, recording.ErrTooLarge) {
			break
		} else if err != nil {
			return nil, io.EOF
		}
		if start := bytes.Index(line, []byte(recording.LineStart)); start >= 0 {
			return line[start:], nil
		}
	}
	return nil, errChatter
}

func (l *link) awaitGreeting() error {
	for {
		line, err := l.nextLine(recording.MaxChatterBytes)
		if err != nil {
			return err
		}
		var first struct {
			Version int
			Devtop  string
			Devices json.RawMessage // version 1 starts with a snapshot
		}
		switch err := json.Unmarshal(line, &first); {
		case err != nil || first.Devtop == "" && first.Devices == nil:
		case first.Version != version:
			return otherVersion(first.Version)
		default:
			l.started, l.lines.Limit = true, maxMessageBytes
			return nil
		}
	}
}

func (l *link) receive() (m message, err error) {
	line, err := l.nextLine(l.lines.Consumed() + recording.MaxChatterBytes)
	if err == nil && json.Unmarshal(line, &m) != nil {
		err = errors.New("what it sent is garbled")
	}
	return m, err
}

// end stops the link and returns why it ended, given the error from reading it.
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
