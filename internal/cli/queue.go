package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/usage"
)

type queueResult struct {
	Version   int            `json:"version"`
	Host      string         `json:"host"`
	Time      time.Time      `json:"time"`
	Simulated string         `json:"simulated,omitempty"`
	Holders   []queuedHolder `json:"holders"`
	Waiters   []queuedWaiter `json:"waiters"`
	Bookings  []queuedHolder `json:"bookings"`
}

// queueDetails is what `queue` adds to a snapshot's claim.
type queueDetails struct {
	ShortID string `json:"short_id"`
	// Job, CommandLine and Directory are given only for the user's own.
	Job         int    `json:"job,omitempty"`
	CommandLine string `json:"command_line,omitempty"`
	Directory   string `json:"directory,omitempty"`
}

type queuedHolder struct {
	devices.Claim
	queueDetails
}

type queuedWaiter struct {
	devices.Waiter
	queueDetails
	Place int `json:"place"`
}

type hostsQueueResult struct {
	Version int               `json:"version"`
	Hosts   []queueResult     `json:"hosts"`
	Users   []usage.UserLocks `json:"users"`
	// Unanswered names the hosts that the totals leave out.
	Unanswered []string `json:"unanswered,omitempty"`
}

func queueCommand(p *program) *cobra.Command {
	var asJSON bool
	var w where
	cmd := &cobra.Command{
		Use:     "queue",
		Short:   "Show who has each device until when, and who is waiting",
		Example: "  devtop queue\n  devtop queue --host all\n  devtop queue --json | jq '.waiters | length'",
		Args:    arguments(0, 0),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return w.serve(p, cmd, func(ctx context.Context, service machine.Service, _ []string) error {
		if fleet, ok := service.(*machine.Fleet); ok {
			return printQueues(ctx, p, fleet, asJSON)
		}
		q, err := machine.First(service.Queue(ctx))
		if err = cmp.Or(err, reportProblems(p, false, q.Snapshot)); err != nil {
			return err
		} else if asJSON {
			return printJSON(p.stdout, describeQueue(q))
		}
		return table.Queue(p.stdout, p.styles(), q)
	})
}

// printQueues prints the hosts' queues together, and each user's totals.
func printQueues(ctx context.Context, p *program, fleet *machine.Fleet, asJSON bool) error {
	all, failed := fleet.Queue(ctx)
	result := hostsQueueResult{Version: devices.SnapshotVersion, Hosts: []queueResult{}}
	var snapshots []devices.Snapshot
	var queues []machine.Queue
	for _, q := range all {
		if err := reportProblems(p, true, q.Snapshot); err != nil {
			p.printError(err)
			failed = cmp.Or[error](failed, exitStatus(machine.ExitFailed))
			continue
		}
		snapshots, queues = append(snapshots, q.Snapshot), append(queues, q)
		result.Hosts = append(result.Hosts, describeQueue(q))
	}
	for _, host := range fleet.Members {
		if !slices.ContainsFunc(snapshots, func(s devices.Snapshot) bool { return s.Host == host.Name }) {
			result.Unanswered = append(result.Unanswered, host.Name)
		}
	}
	if result.Users = usage.LocksByUser(snapshots); asJSON {
		return cmp.Or(printJSON(p.stdout, result), failed)
	} else if len(queues) == 0 {
		return failed
	}
	return cmp.Or(table.Queues(p.stdout, p.styles(), queues, result.Users), failed)
}

func describeQueue(q machine.Queue) queueResult {
	s := q.Snapshot
	result := queueResult{s.Version, s.Host, s.Time, s.Simulated, []queuedHolder{}, []queuedWaiter{}, []queuedHolder{}}
	details := func(c devices.Claim) queueDetails {
		return queueDetails{lockfile.ShortID(c.ID), q.Jobs[c.ID], q.Commands[c.ID], q.Directories[c.ID]}
	}
	for _, c := range machine.Holders(s) {
		result.Holders = append(result.Holders, queuedHolder{c, details(c)})
	}
	for _, c := range s.Bookings {
		result.Bookings = append(result.Bookings, queuedHolder{c, details(c)})
	}
	for i, w := range s.Waiters {
		result.Waiters = append(result.Waiters, queuedWaiter{w, details(w.Claim), i + 1})
	}
	return result
}
