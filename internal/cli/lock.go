package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/stream/remote"
)

type lockResult struct {
	devices.Claim
	Host      string   `json:"host"`
	Keys      []string `json:"keys"`
	Simulated string   `json:"simulated,omitempty"`
}

func (a *app) lockCommand() *cobra.Command {
	var request requestFlags
	var length durationFlag
	var asJSON bool
	complete := func(cmd *cobra.Command, args []string) error {
		request.Devices = args
		if !cmd.Flags().Changed("pid") {
			request.Lease = cmp.Or(time.Duration(length), a.settings.UsualLease())
		} else if length > 0 || request.PID < 1 {
			return usagef("--pid takes a process's number, and no --for: the lock ends with that process")
		}
		return request.check(cmd)
	}
	cmd := &cobra.Command{
		Use:   "lock [DEVICE...]",
		Short: "Lease devices for a while, book them for later, or hold them for a running process",
		Long: "Lease devices for a while, book them for later, or hold them for a running process.\n" +
			"With no device it takes your leases, then your default, then free ones. Locking your lease again renews it.",
		Example: `  devtop lock cuda:0 --for 8h --note notebook
  devtop lock -n 2 --wait
  devtop lock -n 4 --from 'tomorrow 9:00' --for 8h
  devtop lock --pid 4121`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := complete(cmd, args); err != nil {
				return err
			}
			system := a.open()
			defer system.Close()
			take := system.Acquire
			if request.PID > 0 {
				take = func(ctx context.Context, r devices.Request) (*devices.Lock, error) {
					return keeper.Adopt(ctx, system, r, 0)
				}
			}
			lock, err := a.acquire(cmd.Context(), request, take)
			if err != nil {
				return withLengthHint(err, args)
			}
			a.keepLeases()
			if !asJSON {
				a.printLine(wording.Locked(lock.Claim))
				if lock.Claim.Kind == devices.ClaimLease {
					a.remindOfEnv()
				}
				return nil
			}
			result := lockResult{Claim: lock.Claim, Host: selection.Host(), Simulated: a.simulated()}
			for _, d := range lock.Devices {
				result.Keys = append(result.Keys, d.Key)
			}
			return printJSON(a, result)
		},
	}
	request.register(cmd)
	cmd.Flags().Var(&length, "for", "how long the lease lasts, 7d at most (default 4h, or the setting)")
	cmd.Flags().IntVar(&request.PID, "pid", 0, "hold until this process ends; by default, the devices that it runs on")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the lock as JSON")
	cmd.Flags().Var(startFlag{&request.From}, "from", "book for this start, 14 days ahead at most: 09:00, 'tomorrow 9:00', '2027-01-05 09:00'")
	return a.orOnHosts(cmd, func(cmd *cobra.Command, hosts []remote.Host, args []string) error {
		if err := complete(cmd, args); err != nil {
			return err
		}
		return a.lockOnHosts(cmd, hosts, request.Request)
	})
}

func (a *app) unlockCommand() *cobra.Command {
	var all, force bool
	var pid int
	var revocation devices.Revocation
	cmd := &cobra.Command{
		Use:   "unlock [DEVICE|ID...]",
		Short: "End your leases, a booking, or a hold that lock --pid took",
		Long: "End your leases. With no device, it ends your only one. A hold from lock --pid ends when you name its\n" +
			"devices, its id in devtop queue or its process. Any other hold ends only with its job.\n" +
			"A booking is cancelled when you name its id or its devices; --all leaves it alone.",
		Example: "  devtop unlock cuda:0\n  devtop unlock --all\n  devtop unlock --pid 4121\n  sudo devtop unlock --force cuda:3\n" +
			"  sudo devtop unlock --force --user usera --note 'driver upgrade'",
		RunE: func(cmd *cobra.Command, args []string) error {
			byPID := cmd.Flags().Changed("pid")
			switch {
			case !force && (cmd.Flags().Changed("user") || cmd.Flags().Changed("note")):
				return usagef("--user and --note need --force")
			case cmd.Flags().Changed("user") && strings.TrimSpace(revocation.User) == "":
				return usagef("--user needs a name")
			case all && (len(args) > 0 || byPID), force && !all && len(args) == 0 && !byPID && revocation.User == "":
				return usagef("name the devices or give --all, but not both")
			}
			system := a.open()
			defer system.Close()
			if byPID {
				ids, err := holdsOf(cmd.Context(), system, pid)
				if err != nil {
					return err
				}
				args = append(args, ids...)
			}
			if !all && !force && len(args) == 0 {
				if err := requireOneLease(cmd.Context(), system); err != nil {
					return err
				}
			}
			unlock := system.Unlock
			if force {
				unlock = func(ctx context.Context, names ...string) ([]devices.Claim, error) {
					revocation.Names = names
					return system.Revoke(ctx, revocation)
				}
			}
			ended, err := unlock(cmd.Context(), args...)
			if err == nil && len(ended) == 0 && len(args) > 0 && !force {
				var id string
				if id, err = bookingNamed(cmd.Context(), system, args); id != "" {
					ended, err = unlock(cmd.Context(), id)
				}
			}
			switch {
			case len(ended) > 0:
				a.printLine(wording.Unlocked(ended))
			case err == nil && revocation.User != "":
				a.warn(revocation.User + " has no such lease")
			case err == nil && len(args) == 0:
				a.warn("there is no lease to end" + bookingHint(cmd.Context(), system))
			case err == nil:
				err = a.whyNotUnlocked(cmd.Context(), system, args)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "end all your leases")
	cmd.Flags().IntVar(&pid, "pid", 0, "end the holds that lock --pid took for this process")
	cmd.Flags().BoolVar(&force, "force", false, "end other users' leases too (needs root)")
	cmd.Flags().StringVar(&revocation.User, "user", "", "with --force, end only the leases of the user with this `NAME`")
	cmd.Flags().StringVar(&revocation.Note, "note", "", "with --force, tell the owners why")
	return a.orOnHosts(cmd, a.onEachHost)
}

// holdsOf returns the short ids of a process's holds.
func holdsOf(ctx context.Context, system *devices.System, pid int) ([]string, error) {
	snapshot, err := system.Look(ctx, devices.View{})
	var ids []string
	for _, c := range holders(snapshot) {
		if c.Kind == devices.ClaimHold && c.PID == pid {
			ids = append(ids, lockfile.ShortID(c.ID))
		}
	}
	if err == nil && len(ids) == 0 {
		err = fmt.Errorf("process %d holds no device; see devtop queue", pid)
	}
	return ids, err
}

func requireOneLease(ctx context.Context, system *devices.System) error {
	snapshot, err := system.Look(ctx, devices.View{})
	var leases []string
	for _, c := range holders(snapshot) {
		if c.Kind == devices.ClaimLease && c.User == snapshot.User {
			leases = append(leases, strings.Join(c.Devices, ","))
		}
	}
	if len(leases) > 1 {
		return usagef("you have leases on %s: name one, or give --all", strings.Join(leases, " and "))
	}
	return err
}

// whyNotUnlocked fails if a device stays locked. One that was not locked is as the user wants it.
func (a *app) whyNotUnlocked(ctx context.Context, system *devices.System, names []string) error {
	found, err := system.Find(ctx, names...)
	errs := []error{err}
	for _, d := range found {
		if len(d.Locks) == 0 {
			a.warn(d.ID + " was not locked")
		} else if c := d.Locks[0]; c.Kind == devices.ClaimHold {
			hint := ""
			if len(c.Devices) > 1 && c.UID == os.Geteuid() {
				hint = "; if lock --pid took that hold, name all of " + strings.Join(c.Devices, ",")
			}
			errs = append(errs, fmt.Errorf("%s is held by %s's process %d, and is freed when that ends%s", d.ID, c.User, c.PID, hint))
		} else {
			errs = append(errs, fmt.Errorf("%s is leased to %s; only they can end that, or root with --force", d.ID, c.User))
		}
	}
	return errors.Join(errs...)
}
