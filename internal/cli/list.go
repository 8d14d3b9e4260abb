package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
)

type listOptions struct{ asJSON, onlyFree, all, idle bool }

func listCommand(p *program) *cobra.Command {
	var o listOptions
	var w where
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print every device once",
		Example: `  devtop list
  devtop list --free --host alpha,beta
  devtop list --json | jq -r '.devices[] | select(.free).id'`,
		Args: arguments(0, 0),
	}
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print the snapshot as JSON, one line a host")
	cmd.Flags().BoolVar(&o.onlyFree, "free", false, "only the devices that you could use now")
	cmd.Flags().BoolVar(&o.all, "all", false, "also the devices that only OpenCL or Vulkan shows")
	cmd.Flags().BoolVar(&o.idle, "idle", false, "list the processes that hold memory and do nothing")
	w.addClusterFlags(cmd.Flags())
	return w.serve(p, cmd, func(ctx context.Context, service machine.Service, _ []string) error {
		return list(ctx, p, service, w.cluster(), o)
	})
}

func list(ctx context.Context, p *program, service machine.Service, cluster *machine.ClusterRequest, o listOptions) error {
	if o.idle && (o.onlyFree || o.all || cluster != nil) {
		return usagef("--idle cannot go with --free, --all or --slurm")
	} else if o.idle {
		return listIdle(ctx, p, service, o.asJSON)
	}
	if cluster != nil {
		return untilSignal(ctx, func(ctx context.Context) error { return listCluster(ctx, p, service, *cluster, o) })
	}
	view := devices.View{Secondary: o.all}
	if o.asJSON {
		view.Detail = devices.Full
	}
	if fleet, ok := service.(*machine.Fleet); ok {
		return listAsTheyAnswer(ctx, p, fleet, view, o)
	}
	snapshots, err := service.Snapshots(ctx, view)
	if err != nil {
		return err
	}
	return printList(p, snapshots, o, false)
}

// listAsTheyAnswer fails if any host does not.
func listAsTheyAnswer(ctx context.Context, p *program, fleet *machine.Fleet, view devices.View, o listOptions) (outcome error) {
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			p.printError(err)
			outcome = exitStatus(machine.ExitFailed)
		}
	}
	for batch := range fleet.Survey(ctx, view) {
		var snapshots []devices.Snapshot
		for _, answer := range batch {
			if report(answer.Err); answer.Err == nil {
				snapshots = append(snapshots, answer.Value)
			}
		}
		if len(snapshots) > 0 {
			report(printList(p, snapshots, o, true))
		}
	}
	return outcome
}

// listCluster prints the Slurm jobs, and then the GPUs of those that run.
func listCluster(ctx context.Context, p *program, service machine.Service, r machine.ClusterRequest, o listOptions) error {
	if o.all {
		return usagef("--slurm cannot go with --all")
	}
	found, err := service.Cluster(ctx, r)
	if len(found.Jobs) > 0 && !o.asJSON {
		jobs := make([]cluster.Job, len(found.Jobs))
		for i, j := range found.Jobs {
			jobs[i].Job = j
		}
		err = cmp.Or(table.SlurmJobs(p.stdout, p.styles(), jobs), err)
	}
	if len(found.Nodes) == 0 {
		return err
	}
	var snapshots []devices.Snapshot
	for _, node := range found.Nodes {
		if s := &node.Snapshot; !o.asJSON && len(s.Devices) > 0 {
			s.Host, s.Devices = node.Title, s.Devices[1:]
		}
		snapshots = append(snapshots, node.Snapshot)
	}
	if !o.asJSON {
		fmt.Fprintln(p.stdout)
	}
	return cmp.Or(printList(p, snapshots, o, true), err)
}

func printList(p *program, snapshots []devices.Snapshot, o listOptions, withHost bool) error {
	for i, s := range snapshots {
		if o.onlyFree {
			snapshots[i].Devices = slices.DeleteFunc(slices.Clone(s.Devices), func(d devices.Status) bool { return !d.Free })
		}
		if o.asJSON {
			if err := printJSON(p.stdout, snapshots[i]); err != nil {
				return err
			}
		}
	}
	if !o.asJSON {
		if err := table.Devices(p.stdout, p.styles(), snapshots, withHost); err != nil {
			return err
		}
		if !withHost && len(snapshots[0].Devices) == 0 {
			p.warn("no device is free; devtop list says why")
		}
	}
	return reportProblems(p, withHost, snapshots...)
}

// reportProblems warns of failed back ends, and fails if locks or selections cannot be read.
func reportProblems(p *program, withHost bool, snapshots ...devices.Snapshot) error {
	var errs []error
	for _, s := range snapshots {
		host := ""
		if withHost {
			host = s.Host + ": "
		}
		for _, problem := range s.Problems {
			if problem.Source == "locks" || problem.Source == "selection" {
				errs = append(errs, errors.New(host+problem.Message))
			} else if !problem.Absent {
				p.warn(host + problem.Source + ": " + problem.Message)
			}
		}
	}
	return errors.Join(errs...)
}
