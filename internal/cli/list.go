package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/table"
)

type listFlags struct{ asJSON, onlyFree, all bool }

func (a *app) listCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print every device once",
		Example: `  devtop list
  devtop list --free --host alpha,beta
  devtop list --json | jq -r '.devices[] | select(.free).id'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.list(cmd, flags) },
	}
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the snapshot as JSON, one line a host")
	cmd.Flags().BoolVar(&flags.onlyFree, "free", false, "only the devices that you could use now")
	cmd.Flags().BoolVar(&flags.all, "all", false, "also the devices that only OpenCL or Vulkan shows")
	addHostFlags(cmd)
	addSlurmFlags(cmd)
	return cmd
}

// list prints this machine, or the hosts that cmd's flags name.
func (a *app) list(cmd *cobra.Command, flags listFlags) error {
	if wantsSlurm(cmd) {
		return a.listSlurm(cmd, flags)
	}
	hosts, err := a.hosts(cmd)
	if err != nil {
		return err
	}
	if hosts != nil {
		return a.listHosts(cmd.Context(), hosts, flags)
	}
	system := a.open()
	defer system.Close()
	view := devices.View{Secondary: flags.all}
	if flags.asJSON {
		view.Detail = devices.Full
	}
	snapshot, err := system.Look(cmd.Context(), view)
	if err != nil {
		return err
	}
	return a.printList([]devices.Snapshot{snapshot}, flags, false)
}

func (a *app) printList(snapshots []devices.Snapshot, flags listFlags, withHost bool) error {
	for i, s := range snapshots {
		if flags.onlyFree {
			snapshots[i].Devices = slices.DeleteFunc(slices.Clone(s.Devices), func(d devices.Status) bool { return !d.Free })
		}
		if flags.asJSON {
			if err := printJSON(a, snapshots[i]); err != nil {
				return err
			}
		}
	}
	if !flags.asJSON {
		if err := table.Devices(a.stdout, a.styles(a.stdout), snapshots, withHost); err != nil {
			return err
		}
		if !withHost && len(snapshots[0].Devices) == 0 {
			a.warn("no device is free; devtop list says why")
		}
	}
	return a.reportProblems(withHost, snapshots...)
}

// reportProblems warns of failed back ends, and fails if locks or selections cannot be read.
func (a *app) reportProblems(withHost bool, snapshots ...devices.Snapshot) error {
	var errs []error
	for _, s := range snapshots {
		host := ""
		if withHost {
			host = s.Host + ": "
		}
		for _, p := range s.Problems {
			if p.Source == "locks" || p.Source == "selection" {
				errs = append(errs, errors.New(host+p.Message))
			} else if !p.Absent {
				a.warn(host + p.Source + ": " + p.Message)
			}
		}
	}
	return errors.Join(errs...)
}
