package model

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	earlyKeysTimeout = 10 * time.Second
	maxEarlyKeys     = 256
)

// earlyKeys holds what is typed before the devices are known, so that it does not act on the wrong one.
type earlyKeys struct {
	holding bool
	keys    []tea.KeyMsg
}

type earlyKeysExpired struct{}

// hold keeps a key for later, unless it needs no device and can overtake nothing that matters.
func (m *Model) hold(key tea.KeyMsg) (held bool, cmd tea.Cmd) {
	if !m.early.holding {
		return false, nil
	}
	matters := func(k tea.KeyMsg) bool {
		row := m.state.Keys.Lookup(k)
		return row.Risk != keymap.Safe || row.Action == keymap.Filter
	}
	switch m.state.Keys.Lookup(key).Action {
	case keymap.Quit:
		if !slices.ContainsFunc(m.early.keys, matters) {
			return false, nil
		}
	case keymap.Help, keymap.Back, keymap.Theme:
		if len(m.early.keys) == 0 {
			return false, nil
		}
	}
	if len(m.early.keys) == 0 {
		m.state.Notice = screen.Phrase{Text: "waiting for the devices; ctrl+c quits", Tone: screen.Muted}
		cmd = tea.Tick(earlyKeysTimeout, func(time.Time) tea.Msg { return earlyKeysExpired{} })
	}
	if len(m.early.keys) < maxEarlyKeys {
		m.early.keys = append(m.early.keys, key)
	}
	return true, cmd
}

func (m *Model) releaseEarlyKeys() tea.Cmd {
	if !m.early.holding || !m.state.Host().Ready && m.player == nil {
		return nil
	}
	keys := m.early.keys
	if m.early = (earlyKeys{}); len(keys) > 0 {
		m.state.Notice = screen.Phrase{}
	}
	commands := make([]tea.Cmd, len(keys))
	for i, key := range keys {
		m.pages.Settle()
		commands[i] = m.pressed(key)
	}
	return tea.Batch(commands...)
}

// dropEarlyKeys gives up waiting for the devices. Only a request to quit is still honoured.
func (m *Model) dropEarlyKeys() tea.Cmd {
	keys := m.early.keys
	m.early = earlyKeys{}
	if len(keys) == 0 {
		return nil
	}
	const complaint = "the devices did not appear in time, so the keys typed ahead did nothing"
	if m.state.Keys.Lookup(keys[len(keys)-1]).Action == keymap.Quit {
		m.actions.failures = []string{complaint}
		return tea.Quit
	}
	return m.Notify(complaint, screen.Danger)
}
