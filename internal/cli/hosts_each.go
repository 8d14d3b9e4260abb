package cli

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/doctor"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/stream/remote"
	"github.com/devtop/devtop/internal/usage"
)

// orOnHosts gives a command --host, with which onHosts does its work.
func (a *app) orOnHosts(cmd *cobra.Command, onHosts func(*cobra.Command, []remote.Host, []string) error) *cobra.Command {
	addHostFlags(cmd)
	here := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hosts, err := a.hosts(cmd)
		if err != nil {
			return err
		} else if hosts == nil {
			return here(cmd, args)
		}
		return onHosts(cmd, hosts, args)
	}
	return cmd
}

// onEachHost runs the same command on every host, and puts the host's name before each line.
func (a *app) onEachHost(cmd *cobra.Command, hosts []remote.Host, args []string) error {
	return a.runAll(cmd.Context(), hosts, remoteArgs(cmd, args), func(o remote.Outcome) {
		for line := range strings.Lines(o.Stdout) {
			fmt.Fprintln(a.stdout, text.Clean(o.Host.Name+": "+strings.TrimSpace(line)))
		}
	})
}

// runAll shows each host's results and messages. Its exit code is that of the first host that failed.
func (a *app) runAll(ctx context.Context, hosts []remote.Host, args []string, show func(remote.Outcome)) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	code := 0
	for o := range remote.RunAll(ctx, hosts, args) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if o.Err != nil {
			a.warn(o.Host.Name + ": " + o.Err.Error())
			code = cmp.Or(code, exitFailed)
			continue
		}
		show(o)
		a.relay(o.Host, o.Code, o.Messages)
		code = cmp.Or(code, o.Code)
	}
	if code != 0 {
		return exitStatus(code)
	}
	return nil
}

// doctorOnHosts counts the faults here, since the first release has no --check.
func (a *app) doctorOnHosts(cmd *cobra.Command, hosts []remote.Host, _ []string) error {
	var faulty []string
	err := a.runAll(cmd.Context(), hosts, []string{cmd.Name()}, func(o remote.Outcome) {
		fmt.Fprintln(a.stdout, a.styles(a.stdout).Heading.Render("== "+o.Host.Name+" =="))
		for line := range strings.Lines(o.Stdout) {
			fmt.Fprintln(a.stdout, text.Clean(strings.TrimRight(line, "\r\n")))
		}
		if fmt.Fprintln(a.stdout); doctor.ShowsFault(o.Stdout) {
			faulty = append(faulty, o.Host.Name)
		}
	})
	if len(faulty) == 0 {
		return err
	}
	a.printLine("Faults on " + strings.Join(faulty, ", ") + ".")
	if check, _ := cmd.Flags().GetBool(checkFlag); check && err == nil {
		return exitStatus(exitFailed)
	}
	return err
}

type hostsQueueResult struct {
	Version int               `json:"version"`
	Hosts   []queueResult     `json:"hosts"`
	Users   []usage.UserLocks `json:"users"`
	// Unanswered names the hosts that the totals leave out.
	Unanswered []string `json:"unanswered,omitempty"`
}

// queueOnHosts needs only a snapshot of each host, which every release gives.
func (a *app) queueOnHosts(cmd *cobra.Command, hosts []remote.Host, _ []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	answers := slices.Concat(slices.Collect(remote.Survey(ctx, hosts))...)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	slices.SortFunc(answers, func(x, y remote.Answer) int { return slices.Index(hosts, x.Host) - slices.Index(hosts, y.Host) })
	result := hostsQueueResult{Version: devices.SnapshotVersion, Hosts: []queueResult{}}
	var snapshots []devices.Snapshot
	var queues []table.HostQueue
	for _, answer := range answers {
		s := answer.Snapshot
		if answer.Err == nil {
			answer.Err = a.reportProblems(false, s)
		}
		if answer.Err != nil {
			a.reportHost(answer)
			result.Unanswered = append(result.Unanswered, answer.Host.Name)
			continue
		}
		snapshots, result.Hosts = append(snapshots, s), append(result.Hosts, describeQueue(s, nil))
		queues = append(queues, table.HostQueue{Snapshot: s, Holders: holders(s)})
	}
	result.Users = usage.LocksByUser(snapshots)
	var err error
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		err = printJSON(a, result)
	} else if len(queues) > 0 {
		err = table.Queues(a.stdout, a.styles(a.stdout), queues, result.Users)
	}
	if err == nil && len(result.Unanswered) > 0 {
		return exitStatus(exitFailed)
	}
	return err
}

// lockOnHosts leases or books on the one host that suits best, as run --host does.
func (a *app) lockOnHosts(cmd *cobra.Command, hosts []remote.Host, request devices.Request) error {
	host := hosts[0]
	if len(hosts) > 1 {
		if cmd.Flags().Changed("pid") {
			return usagef("--pid takes one host, as each host numbers its own processes")
		}
		survey := remote.Survey
		if !cmd.Flags().Changed("for") {
			survey = surveyWithoutMaxLease
		}
		var err error
		if host, err = a.pickHost(cmd.Context(), hosts, request, survey); err != nil {
			return err
		}
		a.warn("locking on " + host.Name)
	}
	if request.Wait { // so that the wait shows, and Ctrl-C takes it out of the queue
		return a.runOn(cmd, host, request.Devices)
	}
	return a.passOn(cmd, host, request.Devices, nil)
}

// surveyWithoutMaxLease is for a lease of the usual length, which each host cuts to its own limit.
func surveyWithoutMaxLease(ctx context.Context, hosts []remote.Host) iter.Seq[[]remote.Answer] {
	return func(yield func([]remote.Answer) bool) {
		remote.Survey(ctx, hosts)(func(batch []remote.Answer) bool {
			for i := range batch {
				batch[i].Snapshot.Limits.MaxLeaseSeconds = 0
			}
			return yield(batch)
		})
	}
}
