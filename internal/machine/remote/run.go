package remote

import (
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

	"golang.org/x/term"

	"github.com/devtop/devtop/internal/recording"
)

// Run runs `devtop run` on h with these arguments and this process's standard streams. It returns its exit code, or 255 and perhaps a reason if ssh failed.
// When ctx ends, ssh gets TERM. It connects again only if ssh's own log shows that sshd hung up
// before the login, so the command never starts twice.
func (h Host) Run(ctx context.Context, args []string) (code int, err error) {
	err = retryDropped(ctx, func() (err error) {
		code, err = h.runOnce(ctx, args)
		return err
	})
	return code, err
}

func (h Host) runArgs(args []string, logPath string) []string {
	tty := "-T"
	// A remote terminal would merge the two output streams and rewrite line endings in a pipe.
	if term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout) && term.IsTerminal(syscall.Stderr) {
		tty = "-t"
	}
	// A job should outlast a hiccup that would make the monitor reconnect.
	options := []string{tty, "-o", "ServerAliveInterval=30", "-o", "ServerAliveCountMax=10", "-o", "LogLevel=VERBOSE", "-E", logPath}
	// The job may have a use for a port that the user's config forwards, but their login may have it already.
	return h.sshArgs(append(options, "-o", "ExitOnForwardFailure=no"), "run", args...)
}

func (h Host) runOnce(ctx context.Context, args []string) (int, error) {
	// The log is kept apart from standard error, where the command could print the same words.
	log, err := os.CreateTemp("", "devtop-ssh-")
	if err != nil {
		return sshFailed, fmt.Errorf("no room for ssh's log (set TMPDIR): %w", err)
	}
	defer os.Remove(log.Name())
	defer log.Close()

	cmd := exec.CommandContext(ctx, "ssh", h.runArgs(args, log.Name())...)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, endWithParent()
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
		if line = recording.InertLine(line); line != "" && !routine {
			return errors.New(line)
		}
	}
	return nil
}
