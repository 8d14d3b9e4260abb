package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/devtop/devtop/internal/stream"
)

// Command is a devtop subcommand to run on a host, with this process's standard streams.
type Command struct {
	// Args starts with the subcommand.
	Args []string
	// Terminal gives it a terminal there.
	Terminal bool
	// Stdin, if set, replaces the standard input.
	Stdin io.Reader

	stdout, stderr io.Writer
}

// Run runs the command on h and returns its exit code, or 255 and perhaps a reason if ssh failed.
// When ctx ends, ssh gets TERM. It connects again only if ssh's own log shows that sshd hung up
// before the login, so the command never starts twice.
func (h Host) Run(ctx context.Context, c Command) (code int, err error) {
	err = retryDropped(ctx, func() (err error) {
		code, err = h.runOnce(ctx, c)
		return err
	})
	return code, err
}

// RunOwn is Run for a subcommand that starts no command of the user's, so that what it says on
// standard error is devtop's or the shell's. It returns those lines, or why devtop could not run.
func (h Host) RunOwn(ctx context.Context, c Command) (code int, messages []string, err error) {
	var stderr tail
	c.stderr = &stderr
	if code, err = h.Run(ctx, c); err != nil {
		return code, nil, err
	}
	said := stderr.String()
	tooOld := strings.Contains(said, "unknown command") || strings.Contains(said, "unknown flag")
	fromDevtop := strings.HasPrefix(said, "devtop") || strings.Contains(said, "\ndevtop")
	if code != 0 && (tooOld || code > 1 && !fromDevtop && !c.Terminal) {
		return code, nil, explainExit(h, code, said, false)
	}
	for line := range strings.Lines(said) {
		if !strings.Contains(strings.ToLower(line), "connection to ") { // ssh's farewell
			messages = append(messages, stream.InertLine(line))
		}
	}
	return code, messages, nil
}

func (h Host) runArgs(c Command, logPath string) []string {
	tty := "-T"
	if c.Terminal {
		tty = "-t"
	}
	// A job should outlast a hiccup that would make the monitor reconnect.
	options := []string{tty, "-o", "ServerAliveInterval=30", "-o", "ServerAliveCountMax=10", "-o", "LogLevel=VERBOSE", "-E", logPath}
	return h.sshArgs(options, c.Args[0], c.Args[1:]...)
}

func (h Host) runOnce(ctx context.Context, c Command) (int, error) {
	// The log is kept apart from standard error, where the command could print the same words.
	log, err := os.CreateTemp("", "devtop-ssh-")
	if err != nil {
		return sshFailed, fmt.Errorf("no room for ssh's log (set TMPDIR): %w", err)
	}
	defer os.Remove(log.Name())
	defer log.Close()

	cmd := exec.CommandContext(ctx, "ssh", h.runArgs(c, log.Name())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = cmp.Or[io.Reader](c.Stdin, os.Stdin), cmp.Or[io.Writer](c.stdout, os.Stdout), cmp.Or[io.Writer](c.stderr, os.Stderr), endWithParent()
	cmd.WaitDelay = exitGrace // a shared connection may keep a pipe open
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	runtime.LockOSThread() // the parent that ssh ends with is this thread
	defer runtime.UnlockOSThread()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return sshFailed, fmt.Errorf("cannot start OpenSSH's client: %w", err)
	}
	if code := cmd.ProcessState.ExitCode(); code >= 0 && code != sshFailed {
		return code, nil
	}
	logged, _ := io.ReadAll(log) // without it there is no reason, and no second try
	return sshFailed, explainRun(h, string(logged))
}

// explainRun returns what ssh logged as going wrong, or nil if 255 was the command's own code.
func explainRun(h Host, log string) error {
	_, session, loggedIn := strings.Cut(log, "Authenticated ")
	if !loggedIn && strings.TrimSpace(log) != "" {
		return explainExit(h, sshFailed, log, false)
	}
	_, session, _ = strings.Cut(session, "\n")
	for _, line := range slices.Backward(strings.Split(session, "\n")) {
		routine := strings.HasPrefix(line, "Transferred:") || strings.HasPrefix(line, "Bytes per second:")
		if line = stream.InertLine(line); line != "" && !routine {
			return errors.New(line)
		}
	}
	return nil
}
