package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// key is all that there is to a key: its name in the settings, its words and its handler.
type key struct {
	action keymap.Action
	// keys are the defaults, with spaces between them.
	keys        string
	help, group string
	risk        keymap.Risk
	// applies, if set, says whether the key works and is on the help page. If not, it answers with refusal, if any.
	applies func(s *screen.State) bool
	refusal string
	do      handler
}

type handler func(m *Monitor) tea.Cmd

// The headings of the help page that come first on the jobs page.
const groupJobs, groupTables = "submitted jobs", "tables"

func group(heading string, keys ...key) []key {
	for i := range keys {
		keys[i].group = heading
	}
	return keys
}

// allKeys returns the keys of every page and those that work everywhere, in the order of the help page.
func allKeys() []key {
	return slices.Concat(deviceKeys(), moveKeys(), tableKeys(), processKeys(), jobKeys(), replayKeys(), group("general",
		key{action: "users", keys: "u", help: "users, locks and queue", do: showUsers},
		key{action: "usage", keys: "U", help: "usage: hours held and used", do: showUsage, applies: reachesUsage, refusal: "usage cannot be seen from here"},
		key{action: keymap.Theme, keys: "c", help: "next colour theme", do: func(m *Monitor) tea.Cmd { return m.NextTheme() }},
		key{action: keymap.Help, keys: "?", help: "help", do: showHelp},
		key{action: keymap.Quit, keys: "q", help: "quit", do: func(m *Monitor) tea.Cmd { return m.Quit() }},
	))
}

// generalHints come last at the foot of the first pages.
func generalHints() []screen.Hint { return hints("users", "users", keymap.Theme, "theme") }

// Keys lists every action of the monitor, for the settings to rebind.
func Keys() (rows keymap.Table) {
	for _, k := range allKeys() {
		rows = append(rows, keymap.Row{Action: k.action, Keys: k.keys, Help: k.help, Group: k.group, Risk: k.risk})
	}
	return rows
}

func (k *key) appliesTo(s *screen.State) bool { return k.applies == nil || k.applies(s) }

// on makes a handler that works only while a page of one kind is visible.
func on[P page](do func(p P, m *Monitor) tea.Cmd) handler {
	return func(m *Monitor) tea.Cmd {
		if p, visible := m.Page().(P); visible {
			return do(p, m)
		}
		return nil
	}
}
