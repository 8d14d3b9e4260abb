package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/recording"
)

// lastOutputTime is how long ssh may take to pass on what an ended job has printed.
const lastOutputTime = 2 * time.Second

// Run runs `devtop run` on h with these arguments and this process's standard streams. It returns its exit code, or 255 and perhaps a reason if ssh failed.
// When ctx ends, so does ssh, after it has cancelled the job if stopsJob says so. It connects again
// only if ssh's own log shows that sshd hung up before the login, so the command never starts twice.
func (h Host) Run(ctx context.Context, args []string, stopsJob func() bool) (code int, err error) {
	h.token = rand.Text()
	err = retryDropped(ctx, func() (err error) {
		code, err = h.runOnce(ctx, args, stopsJob)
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

func (h Host) runOnce(ctx context.Context, args []string, stopsJob func() bool) (int, error) {
	// The log is kept apart from standard error, where the command could print the same words.
	log, err := os.CreateTemp("", "devtop-ssh-")
	if err != nil {
		return sshFailed, fmt.Errorf("no room for ssh's log (set TMPDIR): %w", err)
	}
	defer os.Remove(log.Name())
	defer log.Close()

	// ssh outlasts Ctrl-C, or a job that prints while it saves its work would die of a broken pipe.
	cmd := exec.Command("/bin/sh", append([]string{"-c", `trap "" INT; exec ssh "$@"`, "ssh"}, h.runArgs(args, log.Name())...)...)
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, endWithParent()
	runtime.LockOSThread() // the parent that ssh ends with is this thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return sshFailed, fmt.Errorf("cannot start OpenSSH's client: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-exited:
	case <-ctx.Done():
		delay := time.Duration(0)
		if stopsJob() {
			err, delay = h.endRun(), lastOutputTime
		}
		timer := time.AfterFunc(delay, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
		<-exited
		if outlasted := !timer.Stop(); outlasted && delay > 0 && err == nil { // it may have logged in only now
			err = h.endRun()
		}
		return sshFailed, err
	}
	if code := cmd.ProcessState.ExitCode(); code >= 0 && code != sshFailed {
		return code, nil
	}
	logged, _ := io.ReadAll(log) // without it there is no reason, and no second try
	return sshFailed, explainRun(h, string(logged))
}

// endRun cancels the job through a second login, since ssh passes no signal on without a terminal.
func (h Host) endRun() error {
	there := Host{Name: h.Name, Program: h.Program}
	options := []string{"-T", "-o", "ConnectTimeout=20", "-o", "ClearAllForwardings=yes"}
	cmd := exec.Command("ssh", there.sshArgs(options, supervisor.EndArgument, h.token)...)
	cmd.SysProcAttr = endWithParent()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the job may go on there, as it could not be ended (%w): see devtop queue --host %s", err, h.Name)
	}
	return nil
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
