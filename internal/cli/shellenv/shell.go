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

// Hook returns the code that keeps a shell's exports current by running devtop, the given words.
func (s Shell) Hook(devtop ...string) string {
	code, _ := hooks.ReadFile("hook." + s.name) // embedded for every name
	words := make([]string, len(devtop))
	for i, word := range devtop {
		words[i] = text.ShellQuote(word)
	}
	return strings.ReplaceAll(string(code), "@DEVTOP@", strings.Join(words, " "))
}
