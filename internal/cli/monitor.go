package cli

import "github.com/spf13/cobra"

func (a *app) addMonitor(root *cobra.Command) {
	root.RunE = func(cmd *cobra.Command, _ []string) error { return a.list(cmd, listFlags{}) }
}
