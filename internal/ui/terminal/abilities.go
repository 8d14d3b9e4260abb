package terminal

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/muesli/termenv"
)

// Colours returns how many colours the terminal has, going by the environment alone, NO_COLOR included.
func Colours() termenv.Profile {
	output := termenv.NewOutput(io.Discard, termenv.WithTTY(true))
	if output.EnvNoColor() || isAntique() {
		return termenv.Ascii
	}
	return min(output.EnvColorProfile(), termenv.ANSI) // termenv gives no colours to screen, tmux or putty
}

func isAntique() bool {
	return strings.HasPrefix(os.Getenv("TERM"), "vt1") || strings.HasPrefix(os.Getenv("TERM"), "vt2")
}

// LacksUnicode reports whether the environment names a terminal or a character set without braille.
// No locale, or "C", says nothing: that is usual in containers and over SSH.
func LacksUnicode() bool {
	_, charset, named := strings.Cut(strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))), ".")
	return os.Getenv("TERM") == "linux" || isAntique() || named && !strings.HasPrefix(charset, "utf")
}
