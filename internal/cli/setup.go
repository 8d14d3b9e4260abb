package cli

import "github.com/spf13/cobra"

// addSetUp adds the commands about devtop itself. It comes last, since it completes all the others.
func (a *app) addSetUp(root *cobra.Command) {
	const group = "set-up"
	root.AddGroup(&cobra.Group{ID: group, Title: "Setting up:"})
	root.SetHelpCommand(helpCommand())
	root.SetHelpCommandGroupID(group)
	for _, cmd := range []*cobra.Command{a.doctorCommand(), a.configCommand(), a.kernelCommand(), a.completionCommand(), a.manCommand()} {
		cmd.GroupID = group
		root.AddCommand(cmd)
	}
	root.AddCommand(a.claimCommand())
	a.addCompletions(root)
}
