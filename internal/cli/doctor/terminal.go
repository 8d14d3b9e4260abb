package doctor

import (
	"fmt"
	"os"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/ui/terminal"
)

// Terminal says how the monitor would be drawn on standard output.
func Terminal() Section {
	s := Section{title: "Terminal"}
	kind := "TERM=" + os.Getenv("TERM")
	switch width, height, err := term.GetSize(int(os.Stdout.Fd())); {
	case err != nil:
		s.add(notable, "output", "not a terminal, so devtop would print the list once; "+kind)
	case kind == "TERM=dumb":
		s.add(notable, "output", kind+" cannot move its cursor, so devtop would print the list once")
	default:
		s.add(fine, "output", fmt.Sprintf("%dx%d, %s", width, height, kind))
	}
	switch terminal.Colours() {
	case termenv.TrueColor:
		s.add(fine, "colours", "24-bit")
	case termenv.ANSI256:
		s.add(fine, "colours", "256; COLORTERM=truecolor gives more, if the terminal has them")
	case termenv.ANSI:
		s.add(fine, "colours", "16; TERM=xterm-256color gives more, if the terminal has them")
	default:
		s.add(notable, "colours", fmt.Sprintf("none, with NO_COLOR=%s and %s", os.Getenv("NO_COLOR"), kind))
	}
	if terminal.LacksUnicode() {
		s.add(notable, "symbols", "ASCII, since TERM or the locale rules out braille; a UTF-8 locale gives finer graphs")
	} else {
		s.add(fine, "symbols", "Unicode; if the monitor shows junk, use --ascii")
	}
	return s
}
