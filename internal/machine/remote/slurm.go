package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/slurm"
)

// stepGrace is how long srun has to end its step, once that has lost its input.
const stepGrace = 5 * time.Second

// Step is a way into a node through Slurm, in place of ssh.
type Step struct {
	slurm.Step
	Client slurm.Client
}

// stepTimeouts try again seldom, since each try is a call to the controller and a step in the accounts.
var stepTimeouts = timeouts{
	greeting: time.Minute, reading: sshTimeouts.reading, action: sshTimeouts.action, late: 20 * time.Second, dead: time.Minute,
	firstRetry: 4 * slurm.AskInterval / 3, lastRetry: 10 * time.Minute,
}

// command returns an srun that is never killed at first: only srun can tell the controller that
// the step is over. Its devtop ends with its input, which also happens if this process is killed.
func (s *Step) command(ctx context.Context, l *link, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "srun", slices.Concat(s.Flags(), []string{l.host.Program}, words)...)
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = s.Client.Environ(), &syscall.SysProcAttr{Setsid: true}, 2*stepGrace
	cmd.Cancel = func() error {
		time.AfterFunc(stepGrace, func() { _ = cmd.Process.Signal(syscall.SIGTERM) }) // which does nothing once it has ended
		time.AfterFunc(2*stepGrace, func() { _ = l.output.Close() })
		return l.input.Close()
	}
	return cmd
}

// explainStep turns the way that srun ended into one line.
func explainStep(host Host, status int, stderr string, started bool) error {
	switch words := slurm.Words(stderr); {
	case strings.Contains(stderr, "Unable to contact slurm controller"):
		return slurm.ErrSilent
	case strings.Contains(stderr, "execve()"):
		return fmt.Errorf("%s cannot be run there: put devtop where the nodes see it, or use --remote-path", host.Program)
	case started && (words == "" || strings.Contains(stderr, "CANCELLED")):
		return errors.New("its step has ended")
	default:
		return errors.New(cmp.Or(words, fmt.Sprint("srun ended with status ", status)))
	}
}
