package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/internal/format/text"
)

// habits maps what people type out of habit from other tools to devtop's word for it.
var habits = map[string]string{
	"status": "list", "ls": "list", "version": "--version", "reserve": "lock", "release": "unlock",
	"add": "submit", "sbatch": "submit", "squeue": "jobs", "ps": "jobs", "tail": "logs", "kill": "cancel", "scancel": "cancel",
	"--gpus": "--count", "--gpu-ids": "--devices", "--device": "--devices", "--duration": "--for", "--label": "--name",
}

func noUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := ""
	if meant, known := habits[args[0]]; known {
		hint = fmt.Sprintf(" (did you mean %q?)", meant)
	} else {
		hint = text.Suggest(args[0], commandNames(root, func(*cobra.Command) bool { return true }))
	}
	return usagef("unknown command %q%s; see devtop --help", args[0], hint)
}

// commandNames returns the names of the commands in the help that match.
func commandNames(root *cobra.Command, match func(*cobra.Command) bool) []string {
	var names []string
	for _, cmd := range root.Commands() {
		if !cmd.Hidden && match(cmd) {
			names = append(names, cmd.Name())
		}
	}
	return names
}

func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if invalid.GetFlag().Value.Type() == "int" {
			return usagef("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		hint = flagHint(cmd, unknown.GetSpecifiedName())
	}
	return usagef("%w%s; see %s --help", err, hint, cmd.CommandPath())
}

// flagHint names the commands that do take the flag, or else the flag that was probably meant.
func flagHint(cmd *cobra.Command, name string) string {
	owners := commandNames(cmd.Root(), func(other *cobra.Command) bool {
		flag := other.Flags().Lookup(name)
		return flag != nil && !flag.Hidden
	})
	if len(owners) > 0 {
		return " (it is a flag of " + strings.Join(owners, ", ") + ")"
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	meant := strings.TrimPrefix(habits["--"+name], "--")
	if !slices.Contains(names, meant) {
		meant = text.Nearest(cmp.Or(meant, name), names)
	}
	if meant == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", "--"+meant)
}

// arguments accepts from least to most arguments, with no upper limit for a negative most.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			words := strings.Fields(cmd.Use)
			missing := strings.ToLower(strings.Trim(words[len(words)-1], "[]."))
			example, _, _ := strings.Cut(strings.TrimSpace(cmd.Example), "\n")
			return usagef("no %s given: try `%s`", missing, example)
		case most >= 0 && len(args) > most:
			return usagef("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
