package model

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// typed takes apart the keys that arrived in one read.
func (m *Model) typed(key tea.KeyMsg) tea.Cmd {
	switch {
	case key.Type == tea.KeyCtrlC:
		return tea.Quit
	case key.Paste:
		// Pasted text is never commands.
		if m.question == nil || m.state.Prompt.Cursor < 0 {
			return nil
		}
	case key.Alt && m.state.Keys.Lookup(key).Action == "" && !m.editsWith(key):
		// Escape and the next key look like Alt and that key. Only a harmless one is taken so.
		escape := m.pressed(tea.KeyMsg{Type: tea.KeyEscape})
		if key.Alt = false; m.state.Keys.Lookup(key).Risk != keymap.Safe {
			return escape
		}
		return tea.Batch(escape, m.pressed(key))
	case len(key.Runes) > 1:
		commands := make([]tea.Cmd, len(key.Runes))
		for i := range key.Runes {
			commands[i] = m.pressed(tea.KeyMsg{Type: tea.KeyRunes, Runes: key.Runes[i : i+1]})
		}
		return tea.Batch(commands...)
	case key.Type == tea.KeyCtrlJ:
		key.Type = tea.KeyEnter // as the terminal stores it when it is typed before raw mode begins
	}
	return m.pressed(key)
}

func (m *Model) pressed(key tea.KeyMsg) tea.Cmd {
	for _, host := range m.options.Hosts {
		if source, ok := host.Source.(machine.Retrier); ok {
			source.Retry()
		}
	}
	if held, cmd := m.hold(key); held {
		return cmd
	}
	if m.question != nil {
		return m.answer(key)
	}
	row := m.state.Keys.Lookup(key)
	switch {
	case row.Action == keymap.Quit:
	case row.Action == "" || m.actions.quitting:
		return nil
	case len(m.actions.waiting) == 0:
		m.state.Notice = screen.Phrase{}
	}
	return m.pages.Press(row)
}
