package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/ui/pages"
)

func configCommand(p *program) *cobra.Command {
	return &cobra.Command{
		Use:   "config",
		Short: "Print your current settings, as a file with comments",
		Long: "Print your current settings, as a file with comments.\n" +
			"devtop reads ~/.config/devtop/config.toml (under XDG_CONFIG_HOME if that is set), and never writes it.",
		// The shell would empty an existing file before devtop could read it, hence the test.
		Example: `  devtop config
  mkdir -p ~/.config/devtop && cd ~/.config/devtop
  test -e config.toml || devtop config > config.toml`,
		Args: arguments(0, 0),
		RunE: handler(func(context.Context, []string) error {
			if p.demo {
				fmt.Fprintln(p.stdout, "# These also apply to the", local.Simulated, "GPUs.")
			}
			_, err := fmt.Fprint(p.stdout, p.here.Settings.Commented(pages.Keys()))
			return err
		}).runE,
	}
}
