package shellenv

import (
	"embed"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

//go:embed hook.*
var hooks embed.FS

// Shell is the syntax of one shell.
type Shell struct{ name, export, assign, unset string }

// Names lists the shells.
func Names() []string { return []string{"bash", "zsh", "fish"} }

// Named returns a shell by its name or path.
func Named(typed string) (Shell, error) {
	switch name := strings.ToLower(filepath.Base(strings.TrimSpace(typed))); name {
	case "bash", "zsh":
		return Shell{name, "export ", "=", "unset "}, nil
	case "fish":
		return Shell{name, "set -gx ", " ", "set -e "}, nil
	}
	return Shell{}, fmt.Errorf("%q is not bash, zsh or fish%s", typed, text.Suggest(typed, Names()))
}

// Hook returns the code that keeps a shell's exports current. It runs the devtop at path, with
// flags, or the one on PATH once an upgrade has removed that.
func (s Shell) Hook(path string, flags ...string) string {
	code, _ := hooks.ReadFile("hook." + s.name) // embedded for every name
	return strings.NewReplacer(
		"@DEVTOP@", text.ShellQuote(path),
		"@ARGS@", strings.Join(append(flags, "env --shell", s.name, "--if-changed"), " "),
		"@MISSING@", text.ShellQuote("devtop: the program is gone, so this shell keeps its devices until devtop is on PATH again"),
	).Replace(string(code))
}
