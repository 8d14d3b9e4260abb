package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/stream/remote"
)

// oneHost returns the host that --host names, or nil without that flag.
func (a *app) oneHost(cmd *cobra.Command) (*remote.Host, error) {
	hosts, err := a.hosts(cmd)
	if len(hosts) > 1 {
		return nil, usagef("%s takes one host, as each host numbers its own jobs", cmd.Name())
	} else if len(hosts) == 0 {
		return nil, err
	}
	return &hosts[0], nil
}

// passOn runs the same command on a host. With input, that stands in for the file of -f.
func (a *app) passOn(cmd *cobra.Command, host remote.Host, args []string, input io.Reader) error {
	call := remote.Command{Args: remoteArgs(cmd, args), Stdin: cmp.Or[io.Reader](input, strings.NewReader(""))}
	lasts := cmd.Name() == "wait" || cmd.Flags().Changed(followFlag)
	if lasts && term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout) && term.IsTerminal(syscall.Stderr) {
		// Through a terminal, an old devtop's refusal could not be told from output.
		jobs := a.jobService(&host)
		_, err := jobs.List(cmd.Context(), job.Query{Jobs: args, MaxQueued: 1})
		if _ = jobs.Close(); err != nil {
			return onHost(host.Name, err)
		}
		call.Terminal, call.Stdin = true, os.Stdin
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	status, messages, err := host.RunOwn(ctx, call)
	if err != nil {
		return cmp.Or(context.Cause(ctx), onHost(host.Name, err))
	}
	if a.relay(host, status, messages); status != 0 {
		return exitStatus(status)
	}
	return nil
}

// relay shows what devtop said on a host's standard error.
func (a *app) relay(host remote.Host, status int, messages []string) {
	for _, message := range messages {
		if own, found := strings.CutPrefix(message, a.prefix()); found {
			a.warn(host.Name + ": " + own)
		} else if status != 0 { // the rest of an error, and not just a login banner
			fmt.Fprintln(a.stderr, message)
		}
	}
}

func onHost(name string, err error) error { return fmt.Errorf("%s: %w", name, err) }
