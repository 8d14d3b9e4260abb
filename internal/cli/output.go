package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/muesli/termenv"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/themes"
)

// program is what every command shares: where it prints, and this machine.
type program struct {
	version string
	demo    bool
	stdout  *checkedWriter
	stderr  io.Writer
	// here is set once the flags and the settings have been read.
	here *local.Machine
	// These say what was wrong with the settings.
	startWarnings []string
	startErr      error
}

// checkedWriter remembers a failure, so that no command ends well with its results lost.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// printLines prints results that are a line each.
func (p *program) printLines(lines ...string) {
	for _, line := range lines {
		if p.demo {
			line += " (" + local.Simulated + ")"
		}
		fmt.Fprintln(p.stdout, text.Clean(line))
	}
}

func (p *program) warn(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(p.stderr, p.prefix()+text.Clean(line))
	}
}

func (p *program) prefix() string {
	if p.demo {
		return "devtop (" + local.Simulated + "): "
	}
	return "devtop: "
}

// printJSON prints value on one line.
func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// styles returns those for standard output.
func (p *program) styles() table.Styles {
	styles := p.stylesFor(syscall.Stdout)
	if width, _, err := term.GetSize(syscall.Stdout); err == nil && width > 0 {
		styles.Width = width
	}
	return styles
}

// stylesFor returns the user's theme for a terminal, and plain text for a pipe or a file.
func (p *program) stylesFor(fd int) table.Styles {
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return table.PlainStyles()
	}
	theme, err := themes.Load(themeName(p.here.Settings, terminal.Colours()), config.Dir())
	if err != nil { // a broken theme must not stop a command; the monitor and doctor name it
		return table.PlainStyles()
	}
	return table.NewStyles(theme, terminal.Colours())
}

// themeName is the theme in the settings. With only 16 colours, the terminal's own look better than the default's.
func themeName(settings config.Settings, colours termenv.Profile) string {
	if colours == termenv.ANSI && settings.Theme == config.Defaults().Theme {
		return "terminal"
	}
	return settings.Theme
}
