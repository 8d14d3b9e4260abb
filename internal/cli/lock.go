package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/machine"
)

func lockCommand(p *program) *cobra.Command {
	var r machine.LockRequest
	var w where
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "lock [DEVICE...]",
		Short: "Keep devices for a while, from now or from a later time",
		Long: "Keep devices for a while, from now or from a later time.\n" +
			"With no device it takes your leases, then your default, then free ones. Locking your lease again renews it.",
		Example: `  devtop lock cuda:0 --for 8h --note notebook
  devtop lock -n 2 --wait
  devtop lock -n 4 --from 'tomorrow 9:00' --for 8h
  devtop lock --pid 4121`,
	}
	addLockFlags(cmd.Flags(), &r)
	cmd.Flags().Var((*durationFlag)(&r.Lease), "for", "how long the lease lasts, 7d at most (default 4h, or the setting)")
	cmd.Flags().Var((*countFlag)(&r.PID), "pid", "hold until this process ends; by default, the devices that it runs on")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the lock as JSON")
	cmd.Flags().Var(startFlag{&r.From}, "from", "book for this start, 14 days ahead at most: 09:00, 'tomorrow 9:00', '2027-01-05 09:00'")
	return w.serve(p, cmd, func(ctx context.Context, service machine.Service, names []string) error {
		r.Devices = names
		return untilSignal(ctx, func(ctx context.Context) error { return lock(ctx, p, service, r, asJSON) })
	})
}

func lock(ctx context.Context, p *program, service machine.Service, r machine.LockRequest, asJSON bool) error {
	if r.PID != 0 && r.Lease > 0 {
		return usagef("--pid takes a process's number, and no --for: the lock ends with that process")
	}
	line := newWaitLine(p)
	locked, err := service.Lock(ctx, r, line.show)
	if line.end(); err != nil {
		return err
	}
	defer refreshCallingShell()
	if asJSON {
		return printJSON(p.stdout, locked)
	}
	p.printLines(wording.Locked(locked.Claim))
	if locked.Kind == devices.ClaimLease && service == p.here {
		remindOfEnv(p)
	}
	return nil
}

func unlockCommand(p *program) *cobra.Command {
	var r machine.UnlockRequest
	var user textFlag
	cmd := &cobra.Command{
		Use:   "unlock [DEVICE|ID...]",
		Short: "Give back what lock has kept for you",
		Long: "End your leases. With no device, it ends your only one. A hold from lock --pid ends when you name its\n" +
			"devices, its id in devtop queue or its process. Any other hold ends only with its job.\n" +
			"A booking is cancelled when you name its id or its devices; --all leaves it alone.",
		Example: "  devtop unlock cuda:0\n  devtop unlock --all\n  devtop unlock --pid 4121\n  sudo devtop unlock --force cuda:3\n" +
			"  sudo devtop unlock --force --user usera --note 'driver upgrade'",
	}
	cmd.Flags().BoolVar(&r.All, "all", false, "end all your leases")
	cmd.Flags().Var((*countFlag)(&r.PID), "pid", "end the holds that lock --pid took for this process")
	cmd.Flags().BoolVar(&r.Force, "force", false, "end other users' leases too (needs root)")
	cmd.Flags().Var(&user, "user", "with --force, end only the leases of the user with this `NAME`")
	cmd.Flags().StringVar(&r.Note, "note", "", "with --force, tell the owners why")
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, names []string) error {
		r.Names, r.User = names, user.text
		switch named := len(names) > 0 || r.PID != 0; {
		case !r.Force && (user.given || r.Note != ""):
			return usagef("--user and --note need --force")
		case user.given && user.trimmed() == "":
			return usagef("--user needs a name")
		case r.All && named, r.Force && !r.All && !named && !user.given:
			return usagef("name the devices or give --all, but not both")
		}
		return p.printChanges(service.Unlock(ctx, r))
	})
}

// printChanges prints what has changed in the devices that a shell may use.
func (p *program) printChanges(lines []string, err error) error {
	if p.printLines(lines...); len(lines) > 0 {
		refreshCallingShell()
	}
	return err
}
