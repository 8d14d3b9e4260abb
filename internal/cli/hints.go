package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/internal/format/text"
)

// What people type out of habit from other tools, and devtop's word for it.
var (
	commandHabits = map[string]string{
		"status": "list", "ls": "list", "free": "list --free", "version": "--version", "reserve": "lock", "release": "unlock",
		"add": "submit", "sbatch": "submit", "srun": "run", "squeue": "jobs", "ps": "jobs", "tail": "logs", "kill": "cancel", "scancel": "cancel",
		"usage": "report", "book": "lock --from", "top": "devtop", "monitor": "devtop", "watch": "devtop",
	}
	// A flag's habit counts only on a command that has the flag meant.
	flagHabits = map[string]string{
		"--gpus": "count", "--gpu": "devices", "--gpu-ids": "devices", "--device": "devices", "--label": "name", "--format": "json",
		"--duration": "for", "--time": "for", "--for": "time", "--light": "theme",
		"-G": "count", "-L": "name", "-D": "after",
	}
)

// maxOwners is how many commands a hint names as having a flag. A longer list helps nobody.
const maxOwners = 5

func noUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return usagef("unknown command %q%s; see devtop --help", args[0], commandHint(root, args[0]))
}

func commandHint(root *cobra.Command, typed string) string {
	if meant, known := commandHabits[typed]; known {
		return didYouMean(meant)
	}
	if hint := text.Suggest(typed, commandNames(root, func(*cobra.Command) bool { return true })); hint != "" {
		return hint
	}
	if _, err := exec.LookPath(typed); err == nil {
		return " (to run it on a GPU, put `devtop run --` before it)"
	}
	return ""
}

func didYouMean(word string) string { return fmt.Sprintf(" (did you mean %q?)", word) }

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
		if errors.Is(invalid.Unwrap(), errNotPositive) {
			return usagef("--%s takes 1 or more, not %s", invalid.GetFlag().Name, invalid.GetValue())
		} else if invalid.GetFlag().Value.Type() == "int" {
			return usagef("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return usagef("--%s: %v", invalid.GetFlag().Name, invalid.Unwrap())
	}
	if before := cmd.Flags().Args(); !cmd.HasParent() && len(before) > 0 {
		return noUnknownCommand(cmd, before) // the flag belongs to that command
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		dashes := "--"
		if unknown.GetSpecifiedShortnames() != "" {
			dashes = "-"
		}
		hint = flagHint(cmd, dashes+unknown.GetSpecifiedName())
	}
	return usagef("%v%s; see %s --help", err, hint, cmd.CommandPath())
}

// flagHint names the flag that was probably meant, or the commands that do take the one typed.
func flagHint(cmd *cobra.Command, typed string) string {
	if !cmd.HasParent() && (typed == "-1" || typed == "--once") {
		return didYouMean("devtop list")
	}
	if meant := flagHabits[typed]; hasFlag(cmd, meant) {
		return didYouMean("--" + meant)
	}
	name, isLong := strings.CutPrefix(typed, "--")
	if !isLong {
		return ""
	}
	switch owners := commandNames(cmd.Root(), func(other *cobra.Command) bool { return hasFlag(other, name) }); {
	case len(owners) > maxOwners:
		return " (other commands have it, but not this one)"
	case len(owners) > 0:
		return " (it is a flag of " + strings.Join(owners, ", ") + ")"
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	if meant := text.Nearest(name, names); meant != "" {
		return didYouMean("--" + meant)
	}
	return ""
}

func hasFlag(cmd *cobra.Command, name string) bool {
	flag := cmd.Flags().Lookup(name)
	return flag != nil && !flag.Hidden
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
