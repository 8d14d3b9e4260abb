package cli

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// visibleCommands returns the commands that the help shows below parent, as they are typed after "devtop".
func visibleCommands(parent *cobra.Command) []string {
	var names []string
	for _, cmd := range parent.Commands() {
		if cmd.HasAvailableSubCommands() {
			names = append(names, visibleCommands(cmd)...)
		} else if cmd.IsAvailableCommand() {
			names = append(names, strings.TrimPrefix(cmd.CommandPath(), "devtop "))
		}
	}
	return names
}

func TestEveryCommandIsInTheManualAndTheManPage(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	root := rootCommand(&program{stdout: &checkedWriter{Writer: io.Discard}, stderr: io.Discard})
	var man strings.Builder
	if err := writeManPage(&man, root); err != nil {
		t.Fatal(err)
	}
	names := visibleCommands(root)
	if len(names) == 0 {
		t.Fatal("found no commands")
	}
	for _, name := range names {
		if !regexp.MustCompile("(?m)^\\| `" + name + "[ `]").Match(manual) {
			t.Errorf("docs/commands.md has no row for %s", name)
		}
		if !regexp.MustCompile(`(?m)^\.SS devtop ` + name + `\b`).MatchString(man.String()) {
			t.Errorf("the man page has no section for %s", name)
		}
	}
}
