package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/machine"
)

func defaultCommand(p *program) *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:     "default [DEVICE]",
		Short:   "Show or save your default device on this host",
		Example: "  devtop default cuda:3\n  devtop default\n  devtop default --clear",
		RunE: handler(func(ctx context.Context, args []string) error {
			p.here.ShowNotices()
			switch {
			case forget && len(args) > 0:
				return usagef("--clear takes no device")
			case forget:
				if err := p.here.System().ClearDefault(); err != nil {
					return err
				}
				return p.printChanges([]string{"default cleared"}, nil)
			case len(args) == 0:
				return showDefault(ctx, p)
			}
			return saveDefault(ctx, p, strings.Join(args, " "))
		}).runE,
	}
	cmd.Flags().BoolVar(&forget, "clear", false, "forget your default")
	return cmd
}

func saveDefault(ctx context.Context, p *program, name string) error {
	d, err := p.here.System().SaveDefault(ctx, name)
	if err != nil {
		return err
	}
	defer remindOfEnv(p)
	defer p.warn(wording.DefaultWarnings(d)...)
	return p.printChanges([]string{wording.Default(d)}, nil)
}

func showDefault(ctx context.Context, p *program) error {
	mine, _ := p.here.Selections()
	saved, err := mine.Load()
	if err != nil {
		return err
	}
	if saved.Default == nil {
		p.warn("you have no default; set one with: devtop default DEVICE")
		return nil
	}
	then := devices.Info{ID: saved.Default.ID}.Device()
	snapshot, err := p.here.System().Look(ctx, devices.View{Secondary: then.Is(devices.OpenCL) || then.Is(devices.Vulkan)})
	if err != nil {
		return err
	}
	for _, d := range snapshot.Devices {
		if d.Default {
			p.printLines(d.ID)
			return nil
		}
	}
	return fmt.Errorf("your default, %s (then %s), is not on this machine now", saved.Default.Key, saved.Default.ID)
}

func excludeCommand(p *program) *cobra.Command {
	var exclusion devices.Exclusion
	cmd := &cobra.Command{
		Use:     "exclude DEVICE...",
		Short:   "Keep devices out of your choices, or out of everyone's",
		Example: "  devtop exclude 0,2-3\n  sudo devtop exclude --system cuda:5 --note 'ECC errors, replacement ordered'",
		Args:    arguments(1, -1),
	}
	cmd.Flags().StringVar(&exclusion.Note, "note", "", "say why")
	cmd.Flags().BoolVar(&exclusion.ForAll, "system", false, "for every user (needs root)")
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, names []string) error {
		exclusion.Devices = names
		return p.printChanges(service.Exclude(ctx, exclusion))
	})
}

func includeCommand(p *program) *cobra.Command {
	var exclusion devices.Exclusion
	cmd := &cobra.Command{
		Use:     "include DEVICE...",
		Short:   "Undo an exclusion",
		Example: "  devtop include cuda:2\n  sudo devtop include --system cuda:5",
		Args:    arguments(1, -1),
	}
	cmd.Flags().BoolVar(&exclusion.ForAll, "system", false, "undo an exclusion for every user, and clear the note of an Xid (needs root)")
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, names []string) error {
		exclusion.Devices = names
		return p.printChanges(service.Include(ctx, exclusion))
	})
}
