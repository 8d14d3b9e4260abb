package cli

import (
	"io"
	"os"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/themes"
)

// styles returns the user's theme if out is a terminal, and plain text for a pipe or a file.
func (a *app) styles(out io.Writer) table.Styles {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return table.PlainStyles()
	}
	theme, err := themes.Load(a.themeName(terminal.Colours()), config.Dir())
	if err != nil { // a broken theme must not stop a command; the monitor and doctor name it
		return table.PlainStyles()
	}
	return table.NewStyles(theme, terminal.Colours())
}

// themeName is the theme in the settings. With only 16 colours, the terminal's own look better than the default's.
func (a *app) themeName(colours termenv.Profile) string {
	if colours == termenv.ANSI && a.settings.Theme == config.Defaults().Theme {
		return "terminal"
	}
	return a.settings.Theme
}
