package doctor

import (
	"fmt"
	"os"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/terminal"
)

// Terminal says how the monitor would be drawn on standard output.
func Terminal() machine.Section {
	s := section{Title: "Terminal"}
	kind := "TERM=" + os.Getenv("TERM")
	switch width, height, err := term.GetSize(int(os.Stdout.Fd())); {
	case err != nil:
		s.add(machine.Notable, "output", "not a terminal, so devtop would print the list once; "+kind)
	case kind == "TERM=dumb":
		s.add(machine.Notable, "output", kind+" cannot move its cursor, so devtop would print the list once")
	default:
		s.add(machine.Fine, "output", fmt.Sprintf("%dx%d, %s", width, height, kind))
	}
	switch terminal.Colours() {
	case termenv.TrueColor:
		s.add(machine.Fine, "colours", "24-bit")
	case termenv.ANSI256:
		s.add(machine.Fine, "colours", "256; COLORTERM=truecolor gives more, if the terminal has them")
	case termenv.ANSI:
		s.add(machine.Fine, "colours", "16; TERM=xterm-256color gives more, if the terminal has them")
	default:
		s.add(machine.Notable, "colours", fmt.Sprintf("none, with NO_COLOR=%s and %s", os.Getenv("NO_COLOR"), kind))
	}
	if terminal.LacksUnicode() {
		s.add(machine.Notable, "symbols", "ASCII, since TERM or the locale rules out braille; a UTF-8 locale gives finer graphs")
	} else {
		s.add(machine.Fine, "symbols", "Unicode; if the monitor shows junk, use --ascii")
	}
	return machine.Section(s)
}
