package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/doctor"
	"github.com/devtop/devtop/internal/ui/screen"
)

func doctorCommand(p *program) *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Explain a missing device, and check the set-up",
		Long: "Say what each back end found, or why it found nothing and what to do.\n" +
			"Then check the devices, the masks, the lock directory, the settings and the terminal.\n" +
			"Lines that need action say FAULT. Only with --check do they make it exit with 1.",
		Example:     "  devtop doctor\n  devtop doctor --check --host all",
		Args:        arguments(0, 0),
		Annotations: startsQuietly,
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit with 1 if there is any FAULT")
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, _ []string) error {
		checkups, err := service.Doctor(ctx)
		if printCheckups(p, checkups) && check {
			return cmp.Or[error](err, exitStatus(machine.ExitFailed))
		}
		return err
	})
}

func printCheckups(p *program, checkups []machine.Checkup) (anyFault bool) {
	var faulty []string
	for _, c := range checkups {
		if c.Host == "" {
			c.Sections = append(c.Sections, doctor.Terminal())
		} else {
			fmt.Fprintln(p.stdout, p.styles().Render(screen.Bold, "== "+c.Host+" =="))
		}
		p.printLines(c.Heading)
		if fmt.Fprint(p.stdout, table.Checkup(p.styles(), c.Sections)); c.Host != "" {
			fmt.Fprintln(p.stdout)
		}
		if slices.ContainsFunc(c.Sections, machine.Section.HasFault) {
			faulty = append(faulty, c.Host)
		}
	}
	if len(faulty) > 0 && faulty[0] != "" {
		p.printLines("Faults on " + strings.Join(faulty, ", ") + ".")
	}
	return len(faulty) > 0
}
