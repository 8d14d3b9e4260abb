// Package slurm talks to Slurm through its commands, and tells whether this process is in a job.
// It reads only the plain formats that stay the same from one release to the next.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	// AskInterval is the least time between two equal questions while nothing is happening.
	AskInterval = 30 * time.Second
	// commandTimeout is past the time for which Slurm's commands try to reach the controller.
	commandTimeout  = 45 * time.Second
	maxMessageBytes = 600
)

// ErrAbsent means that Slurm's commands are not on the PATH.
var ErrAbsent = errors.New("there is no Slurm here")

// configPaths are where packages, builds from source and nodes without a file of their own keep it.
var configPaths = []string{"/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf"}

// Client runs Slurm's commands for a user with that environment.
type Client struct{ Env mask.Env }

// config returns the path of slurm.conf, or "".
func (c Client) config() string {
	if path := c.Env["SLURM_CONF"]; path != "" {
		return path
	}
	for _, path := range configPaths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// Configured reports whether this machine is part of a cluster. It runs no command.
func (c Client) Configured() bool { return c.config() != "" }

// ClusterName returns the name in slurm.conf, or "default" if that cannot be read.
func (c Client) ClusterName() string {
	content, _ := os.ReadFile(c.config())
	return strings.ToLower(cmp.Or(parseSettings(string(content))["clustername"], "default"))
}

// Outside returns env without what describes the Slurm job that it may come from. Slurm's commands
// would take those variables for options, and a new job would inherit them.
func Outside(env mask.Env) mask.Env {
	kept := []string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT"}
	outside := maps.Clone(env)
	maps.DeleteFunc(outside, func(name, _ string) bool {
		ofJob := strings.HasPrefix(name, "SLURM_") || strings.HasPrefix(name, "SLURMD_") || strings.HasPrefix(name, "SRUN_")
		return ofJob && !slices.Contains(kept, name) || slices.Contains(mask.Variables(), name)
	})
	return outside
}

// Environ returns the environment for a command whose options are all devtop's.
func (c Client) Environ() []string {
	return slices.DeleteFunc(Outside(c.Env).List(), func(variable string) bool {
		prefix, _, _ := strings.Cut(variable, "_")
		return prefix == "SQUEUE" || prefix == "SINFO" || prefix == "SCANCEL" || prefix == "SCONTROL"
	})
}

func (c Client) run(ctx context.Context, program string, args ...string) (string, error) {
	out, _, err := run(ctx, c.Environ(), "", program, args...)
	return out, err
}

// run returns a command's output and its warnings. Its error has the command's own words.
func run(ctx context.Context, env []string, input, program string, args ...string) (out, warnings string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, ErrSilent)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = env, time.Second
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	switch stdout, err := cmd.Output(); {
	case err == nil:
		return string(stdout), Words(stderr.String()), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", "", fmt.Errorf("%w: %s is not on the PATH", ErrAbsent, program)
	case ctx.Err() != nil && stderr.Len() == 0: // or else it was retrying, as sbatch does while the queue is full
		return "", "", context.Cause(ctx)
	case strings.Contains(stderr.String(), "Unable to contact slurm controller"), strings.Contains(stderr.String(), "Socket timed out"):
		return "", "", ErrSilent
	case strings.Contains(stderr.String(), "Could not establish a configuration source"):
		return "", "", fmt.Errorf("%w: %s finds no slurm.conf", ErrAbsent, program)
	default:
		return "", "", errors.New(cmp.Or(Words(stderr.String()), program+": "+err.Error()))
	}
}

// ErrSilent means that the controller is down or too busy.
var ErrSilent = errors.New("the Slurm controller does not answer")

// Words makes one line of what a Slurm command wrote as errors.
func Words(stderr string) string {
	var lines []string
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(strings.Replace(line, ": error: ", ": ", 1)); line != "" {
			lines = append(lines, line)
		}
	}
	return text.Clip(text.Clean(strings.Join(lines, "; ")), maxMessageBytes)
}
