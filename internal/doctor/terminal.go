package doctor

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"
)

// Terminal says how the monitor would be drawn on standard output.
func Terminal() Section {
	s := Section{title: "Terminal"}
	kind := "TERM=" + os.Getenv("TERM")
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err != nil {
		s.add(notable, "output", "not a terminal, so devtop would print the list once; "+kind)
	} else {
		s.add(fine, "output", fmt.Sprintf("%dx%d, %s", width, height, kind))
	}
	switch profile := colorprofile.Env(os.Environ()); {
	case os.Getenv("NO_COLOR") != "":
		s.add(notable, "colours", "none, since NO_COLOR is set")
	case profile == colorprofile.TrueColor:
		s.add(fine, "colours", "24-bit")
	case profile == colorprofile.ANSI256:
		s.add(fine, "colours", "256; COLORTERM=truecolor gives more, if the terminal has them")
	case profile == colorprofile.ANSI:
		s.add(fine, "colours", "16")
	default:
		s.add(notable, "colours", "none with this TERM")
	}
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	if strings.Contains(strings.ReplaceAll(strings.ToLower(locale), "-", ""), "utf8") {
		s.add(fine, "locale", locale)
	} else {
		s.add(notable, "locale", cmp.Or(locale, "unset")+", not UTF-8; if the monitor shows junk, use --ascii")
	}
	return s
}
