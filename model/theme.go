package model

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/screen"
	"github.com/devtop/devtop/themes"
	"github.com/devtop/devtop/tui"
)

type themeLoaded struct {
	name  string
	theme themes.Theme
	err   error
}

// nextTheme reads the files anew each time, so that a theme can be edited while the monitor runs.
func (m *Model) nextTheme() tea.Cmd {
	if m.options.Colours == termenv.Ascii {
		return m.notify("colours are off in this terminal", screen.Warning)
	}
	current, dir := m.options.Theme.Name, m.options.ThemeDir
	return func() tea.Msg {
		names := themes.Names(dir)
		name := names[(slices.Index(names, current)+1)%len(names)]
		theme, err := themes.Load(name, dir)
		return themeLoaded{name, theme, err}
	}
}

func (m *Model) wear(loaded themeLoaded) tea.Cmd {
	m.options.Theme.Name = loaded.name // the next key moves on from a broken theme too
	if loaded.err != nil {
		return m.notify(loaded.err.Error(), screen.Danger)
	}
	m.skin = tui.NewSkin(loaded.theme, m.options.Colours, m.options.ASCII)
	return m.notify(`to keep this theme, set theme = "`+loaded.name+`" in config.toml`, screen.Plain)
}
