package terminal

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Colours returns how many colours the terminal has, going by the environment alone, NO_COLOR included.
func Colours() termenv.Profile {
	return lipgloss.NewRenderer(io.Discard, termenv.WithTTY(true)).ColorProfile()
}

// LacksUnicode reports whether the environment names a terminal or a character set without braille.
// No locale, or "C", says nothing: that is usual in containers and over SSH.
func LacksUnicode() bool {
	name := os.Getenv("TERM")
	_, charset, named := strings.Cut(strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))), ".")
	return name == "linux" || strings.HasPrefix(name, "vt1") || strings.HasPrefix(name, "vt2") || named && !strings.HasPrefix(charset, "utf")
}
