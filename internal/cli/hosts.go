package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/stream/remote"
)

func addHostFlags(cmd *cobra.Command) {
	cmd.Flags().StringArray("host", nil, "use these `HOSTS` over ssh: a,b,c, or all for those in the settings")
	cmd.Flags().String("remote-path", "", "devtop's `PATH` on those hosts")
}

// hosts returns the hosts that --host names, or nil without that flag.
func (a *app) hosts(cmd *cobra.Command) ([]remote.Host, error) {
	typed, program := cmd.Flags().Lookup("host"), cmd.Flags().Lookup("remote-path")
	switch {
	case typed.Changed:
	case program.Changed:
		return nil, usagef("--remote-path needs --host")
	case cmd.Flags().Changed(cwdFlag):
		return nil, usagef("--cwd needs --host; here, use cd")
	default:
		return nil, nil
	}
	names, err := remote.HostNames(flagValues(typed), a.settings.Hosts)
	if err != nil {
		return nil, usagef("--host: %v", err)
	}
	dir, err := remoteDir(cmd)
	if err != nil {
		return nil, err
	}
	path := cmp.Or(strings.TrimSpace(program.Value.String()), a.settings.RemotePath)
	all, _ := cmd.Flags().GetBool("all") // false for a command without that flag
	hosts := make([]remote.Host, len(names))
	for i, name := range names {
		hosts[i] = remote.Host{Name: name, Program: path, Demo: a.demo, Secondary: all, Dir: dir}
	}
	return hosts, nil
}

// listHosts prints the hosts as they answer, and fails if any does not.
func (a *app) listHosts(ctx context.Context, hosts []remote.Host, flags listFlags) error {
	ctx, stop := interruptible(ctx) // each ssh has a session of its own, out of Ctrl-C's reach
	defer stop()
	var outcome error
	for batch := range remote.Survey(ctx, hosts) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var snapshots []devices.Snapshot
		for _, answer := range batch {
			if answer.Err != nil {
				a.reportHost(answer)
				outcome = exitStatus(exitFailed)
			} else {
				snapshots = append(snapshots, answer.Snapshot)
			}
		}
		if len(snapshots) > 0 {
			if err := a.printList(snapshots, flags, true); err != nil {
				a.printError(err)
				outcome = exitStatus(exitFailed)
			}
		}
	}
	return outcome
}

func (a *app) reportHost(failed remote.Answer) { a.warn(failed.Host.Name + ": " + failed.Err.Error()) }

const cwdFlag = "cwd"

func addCwdFlag(cmd *cobra.Command) {
	cmd.Flags().String(cwdFlag, "", "with --host, start in this `DIR` there and not in the home; . means this same path")
}

// remoteDir returns --cwd as [remote.Host.Dir] takes it.
func remoteDir(cmd *cobra.Command) (string, error) {
	dir, _ := cmd.Flags().GetString(cwdFlag) // "" for a command without that flag
	switch first, rest, _ := strings.Cut(dir, "/"); {
	case dir == "" && cmd.Flags().Changed(cwdFlag):
		return "", usagef("--cwd needs a directory: try --cwd . for this same path")
	case first == "." || first == "..":
		return filepath.Abs(dir)
	case first == "~":
		return cmp.Or(rest, "."), nil
	}
	return dir, nil
}

// runOnHosts picks a host and runs the command there. A refusal gets no second try, since it
// cannot be told from a command that itself exits with 75.
func (a *app) runOnHosts(cmd *cobra.Command, hosts []remote.Host, request devices.Request, argv []string) error {
	if _, err := exec.LookPath("ssh"); err != nil {
		return fmt.Errorf("--host needs OpenSSH's client: %w", err)
	}
	host, err := a.pickHost(cmd.Context(), hosts, request, remote.Survey)
	if err != nil {
		return err
	}
	if len(hosts) > 1 {
		a.warn("running on " + host.Name)
	}
	return a.runOn(cmd, host, argv)
}

type surveyFunc func(context.Context, []remote.Host) iter.Seq[[]remote.Answer]

func (a *app) pickHost(ctx context.Context, hosts []remote.Host, request devices.Request, survey surveyFunc) (remote.Host, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	host, err := remote.Pick(survey(ctx, hosts), request, a.reportHost)
	return host, cmp.Or(context.Cause(ctx), err)
}

// runOn runs the same command on a host, with this process's streams and its terminal.
func (a *app) runOn(cmd *cobra.Command, host remote.Host, argv []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	// A remote terminal would merge the two output streams and rewrite line endings in a pipe.
	terminal := term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout) && term.IsTerminal(syscall.Stderr)
	code, err := host.Run(ctx, remote.Command{Args: remoteArgs(cmd, argv), Terminal: terminal})
	switch stop(); {
	case errors.As(context.Cause(ctx), new(interruption)):
		return context.Cause(ctx)
	case err != nil:
		return codedError{code, fmt.Errorf("%s: %w", host.Name, err)}
	}
	return exitStatus(code)
}

// remoteArgs returns the same command for another host. A file for -f goes there as standard input.
func remoteArgs(cmd *cobra.Command, args []string) []string {
	words := []string{cmd.Name()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name == fileFlag {
			words = append(words, "--"+fileFlag+"=-")
		} else if !slices.Contains([]string{"host", "remote-path", "demo", cwdFlag, debugFlag}, flag.Name) {
			for _, value := range flagValues(flag) {
				words = append(words, "--"+flag.Name+"="+value)
			}
		}
	})
	return slices.Concat(words, []string{"--"}, args)
}

func flagValues(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}
