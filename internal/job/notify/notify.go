// Package notify runs the user's command for an event, such as the end of a job.
package notify

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

// TimeLimit is how long the command may run.
const TimeLimit = 30 * time.Second

// Kind is the value of DEVTOP_EVENT.
type Kind string

// The kinds of event.
const (
	JobEnded      Kind = "job_ended"
	JobHung       Kind = "job_hung"
	SweepEnded    Kind = "sweep_ended"
	LeaseExpiring Kind = "lease_expiring"
	Nudged        Kind = "nudged"
	LeaseEnded    Kind = "lease_ended"
)

// Event is something that its owner may want to hear of.
type Event struct {
	Kind    Kind
	Message string
	// JSON goes to the command's standard input.
	JSON []byte
}

// Send runs command through sh as this process's user, and waits for it. It does nothing for an
// empty command. The command is killed, with its children, when ctx ends or after [TimeLimit].
func Send(ctx context.Context, command string, e Event) error {
	if command == "" {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, TimeLimit, fmt.Errorf("it ran for over %v", TimeLimit))
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), private), "DEVTOP_EVENT="+string(e.Kind), "DEVTOP_MESSAGE="+text.Clean(e.Message))
	if home, err := os.UserHomeDir(); err == nil {
		cmd.Dir = home
	}
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(append(slices.Clip(e.JSON), '\n')), time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("the notify command failed: %w", err)
	}
	return nil
}

// private is false only for what a command needs to find programs, the desktop and the network.
// The rest came from a job's submission, and may hold tokens.
func private(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	plain := []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "DEVTOP_LOCK_DIR", "DEVTOP_SYSTEM_DIR"}
	return !slices.Contains(plain, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_") &&
		!strings.HasSuffix(strings.ToLower(name), "_proxy")
}
