package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/wording"
)

func (a *app) defaultCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:     "default [DEVICE]",
		Short:   "Show or save your default device on this host",
		Example: "  devtop default cuda:3\n  devtop default\n  devtop default --clear",
		RunE: func(cmd *cobra.Command, args []string) error {
			system := a.open()
			defer system.Close()
			switch {
			case forget && len(args) > 0:
				return usagef("--clear takes no device")
			case forget:
				err := system.ClearDefault()
				if err == nil {
					a.printLine("default cleared")
				}
				return err
			case len(args) == 0:
				return a.showDefault(cmd.Context(), system)
			}
			d, err := system.SaveDefault(cmd.Context(), strings.Join(args, " "))
			if err == nil {
				a.printLine(wording.Default(d))
				a.warn(wording.DefaultWarnings(d)...)
				a.remindOfEnv()
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&forget, "clear", false, "forget your default")
	return cmd
}

func (a *app) showDefault(ctx context.Context, system *devices.System) error {
	mine, _ := a.stores()
	saved, err := mine.Load()
	if err != nil {
		return err
	}
	if saved.Default == nil {
		a.warn("you have no default; set one with: devtop default DEVICE")
		return nil
	}
	then := devices.Info{ID: saved.Default.ID}.Device()
	snapshot, err := system.Look(ctx, devices.View{Secondary: then.Is(devices.OpenCL) || then.Is(devices.Vulkan)})
	if err != nil {
		return err
	}
	for _, d := range snapshot.Devices {
		if d.Default {
			a.printLine(d.ID)
			return nil
		}
	}
	return fmt.Errorf("your default, %s (then %s), is not on this machine now", saved.Default.Key, saved.Default.ID)
}

func (a *app) excludeCommand() *cobra.Command {
	var exclusion devices.Exclusion
	cmd := &cobra.Command{
		Use:     "exclude DEVICE...",
		Short:   "Keep devices out of your choices, or out of everyone's",
		Example: "  devtop exclude 0,2-3\n  sudo devtop exclude --system cuda:5 --note 'ECC errors, replacement ordered'",
		Args:    arguments(1, -1),
		RunE:    a.changeExclusions(&exclusion, (*devices.System).Exclude, wording.Excluded),
	}
	cmd.Flags().StringVar(&exclusion.Note, "note", "", "say why")
	cmd.Flags().BoolVar(&exclusion.ForAll, "system", false, "for every user (needs root)")
	return a.orOnHosts(cmd, a.onEachHost)
}

func (a *app) includeCommand() *cobra.Command {
	var exclusion devices.Exclusion
	cmd := &cobra.Command{
		Use:     "include DEVICE...",
		Short:   "Undo an exclusion",
		Example: "  devtop include cuda:2\n  sudo devtop include --system cuda:5",
		Args:    arguments(1, -1),
		RunE:    a.changeExclusions(&exclusion, a.includeAndClearXids, wording.Included),
	}
	cmd.Flags().BoolVar(&exclusion.ForAll, "system", false, "undo an exclusion for every user, and clear the note of an Xid (needs root)")
	return a.orOnHosts(cmd, a.onEachHost)
}

func (a *app) changeExclusions(
	exclusion *devices.Exclusion,
	change func(*devices.System, context.Context, devices.Exclusion) ([]devices.Status, error),
	announce func(before devices.Status, forAll bool) string,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		system := a.open()
		defer system.Close()
		exclusion.Devices = args
		before, err := change(system, cmd.Context(), *exclusion)
		if exclusion.ForAll && errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("--system needs root: %w", err)
		} else if err != nil {
			return err
		}
		for _, d := range before {
			a.printLine(announce(d, exclusion.ForAll))
		}
		return nil
	}
}

// includeAndClearXids is Include. For everyone, it also ends what a noted Xid did to keep jobs away.
func (a *app) includeAndClearXids(system *devices.System, ctx context.Context, e devices.Exclusion) ([]devices.Status, error) { //nolint:revive // as in the method expression of Include
	before, err := system.Include(ctx, e)
	if err != nil || !e.ForAll {
		return before, err
	}
	var rest []devices.Status
	for _, d := range before {
		notes := lockfile.At(a.places().locks).XidNotes(cmp.Or(d.Parent, d.Key))
		for _, note := range notes {
			if err := note.Remove(); err != nil {
				return nil, err
			}
			a.printLine(fmt.Sprintf("%s: the note of Xid %d is cleared", d.ID, note.Xid))
		}
		if d.Excluded || len(notes) == 0 {
			rest = append(rest, d)
		}
	}
	return rest, nil
}
