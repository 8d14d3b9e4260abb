package model

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/themes"
	"github.com/devtop/devtop/tui"
)

type themeLoaded struct {
	presses int
	theme   themes.Theme
	err     error
}

// NextTheme reads the files anew each time, so that a theme can be edited while the monitor runs.
func (m *Model) NextTheme() tea.Cmd {
	if m.options.Colours == termenv.Ascii {
		return m.Notify("colours are off in this terminal", screen.Warning)
	}
	m.themePresses++
	first, dir, presses := m.options.Theme.Name, m.options.ThemeDir, m.themePresses
	return func() tea.Msg {
		names := themes.Names(dir)
		theme, err := themes.Load(names[(slices.Index(names, first)+presses)%len(names)], dir)
		return themeLoaded{presses, theme, err}
	}
}

func (m *Model) applyTheme(loaded themeLoaded) tea.Cmd {
	if loaded.presses != m.themePresses {
		return nil
	} else if loaded.err != nil {
		return m.Notify(loaded.err.Error(), screen.Danger)
	}
	m.skin = tui.NewSkin(loaded.theme, m.options.Colours, m.options.ASCII)
	return m.Notify(`to keep this theme, set theme = "`+loaded.theme.Name+`" in config.toml`, screen.Plain)
}
