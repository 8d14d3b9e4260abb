package cli

import (
	"github.com/spf13/cobra"
)

func manCommand(p *program) *cobra.Command {
	return &cobra.Command{
		Use:         "man",
		Short:       "Print the manual page",
		Example:     "  devtop man | man -l -\n  devtop man > ~/.local/share/man/man1/devtop.1",
		Args:        arguments(0, 0),
		Annotations: startsQuietly,
		RunE:        func(cmd *cobra.Command, _ []string) error { return writeManPage(p.stdout, cmd.Root()) },
	}
}

// helpCommand stands in for cobra's, which has no example and takes an unknown topic for success.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "help [COMMAND]",
		Short:       "Explain a command",
		Example:     "  devtop help run",
		Args:        arguments(0, 2),
		Annotations: startsQuietly,
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return noUnknownCommand(topic, rest)
			}
			topic.InitDefaultHelpFlag()
			topic.InitDefaultVersionFlag()
			return topic.Help()
		},
		ValidArgsFunction: onlyFirst(func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			var names []cobra.Completion
			for _, topic := range cmd.Root().Commands() {
				if topic.IsAvailableCommand() {
					names = append(names, cobra.CompletionWithDesc(topic.Name(), topic.Short))
				}
			}
			return continueList(typed, names)
		}),
	}
}
