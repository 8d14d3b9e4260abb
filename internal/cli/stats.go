package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine/local"
)

func statsCommand(p *program) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "stats [DEVICE...]",
		Short: "Print readings as a flat map, for loggers",
		Long: "Print readings as a flat map, for loggers.\n" +
			"With no device or several, an accelerator's names start with its own: cuda:0/power_watts.",
		Example: "  devtop stats cpu --json\n  devtop stats cuda:1",
		RunE: handler(func(ctx context.Context, args []string) error {
			stats, err := stats(ctx, p, args)
			if err != nil {
				return err
			}
			if p.demo {
				stats[local.Simulated] = devices.Known(1.0)
			}
			if asJSON {
				return printJSON(p.stdout, stats)
			}
			for _, name := range slices.Sorted(maps.Keys(stats)) {
				shown := "-"
				if value, known := stats[name].Get(); known {
					shown = strconv.FormatFloat(value, 'f', -1, 64)
				}
				fmt.Fprintln(p.stdout, text.Clean(name), shown)
			}
			return nil
		}).runE,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func stats(ctx context.Context, p *program, names []string) (map[string]devices.Reading[float64], error) {
	system := p.here.System()
	var snapshot devices.Snapshot
	var err error
	if len(names) > 0 {
		snapshot.Devices, err = system.Find(ctx, names...)
	} else {
		snapshot, err = system.Look(ctx, devices.View{Detail: devices.Slow})
	}
	stats := map[string]devices.Reading[float64]{}
	for _, d := range snapshot.Devices {
		prefix := d.ID + "/"
		if d.Device().IsCPU() || len(names) > 0 && len(snapshot.Devices) == 1 {
			prefix = ""
		}
		for name, reading := range d.Stats() {
			stats[prefix+name] = reading
		}
	}
	return stats, err
}
