package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/naming/mask"
)

type queryResult struct {
	devices.Report
	Simulated string `json:"simulated,omitempty"`
}

func queryCommand(p *program) *cobra.Command {
	var asJSON, verbose bool
	cmd := &cobra.Command{
		Use:     "query DEVICE",
		Short:   "Print what a device is: its model, driver and address",
		Example: "  devtop query cuda:0\n  devtop query 0 --verbose\n  devtop query opencl:0 --json",
		Args:    arguments(1, -1),
		RunE: handler(func(ctx context.Context, args []string) error {
			system := p.here.System()
			// The CUDA driver would otherwise not describe a device that this shell's mask hides.
			if err := os.Unsetenv(mask.CUDA); err != nil {
				return err
			}
			report, err := system.Describe(ctx, strings.Join(args, " "), verbose)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(p.stdout, queryResult{report, p.here.Mark()})
			}
			if p.demo {
				fmt.Fprintln(p.stdout, local.Simulated+" GPUs")
			}
			_, err = fmt.Fprint(p.stdout, report)
			return err
		}).runE,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "add the compute driver's attributes")
	return cmd
}
