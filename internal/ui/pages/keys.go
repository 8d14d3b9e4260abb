package pages

import (
	"cmp"
	"slices"
	"sync"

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
	// hint, if set, offers the key at the foot of the first pages. It suits one that opens a page.
	hint string
	// applies, if set, says whether the help page and the hints mention the key.
	applies func(s *screen.State) bool
	do      handler
}

type handler func(m *Monitor) tea.Cmd

// The headings of the help page. A page may bring its own, which comes before the last.
const (
	groupDevice    = "choose a device"
	groupMove      = "move"
	groupTables    = "tables"
	groupProcesses = "processes"
	groupGeneral   = "general"
)

func generalKeys() []key {
	return group(groupGeneral,
		key{action: keymap.Theme, keys: "c", help: "next colour theme", hint: "theme", do: func(m *Monitor) tea.Cmd { return m.NextTheme() }},
		key{action: keymap.Help, keys: "?", help: "help", do: toggle(newHelp)},
		key{action: keymap.Quit, keys: "q", help: "quit", do: func(m *Monitor) tea.Cmd { return m.Quit() }},
	)
}

func group(heading string, keys ...key) []key {
	for i := range keys {
		keys[i].group = heading
	}
	return keys
}

var (
	gatherOnce sync.Once
	gathered   []key
)

// allKeys returns the keys of every page and those that work everywhere, in the order of the help page.
func allKeys() []key {
	gatherOnce.Do(func() {
		for _, p := range table() {
			gathered = append(gathered, p.keys()...)
		}
		gathered = slices.Concat(gathered, moveKeys(), replayKeys(), generalKeys())
		rank := map[string]int{groupDevice: -4, groupMove: -3, groupTables: -2, groupProcesses: -1, groupGeneral: 1}
		slices.SortStableFunc(gathered, func(a, b key) int { return cmp.Compare(rank[a.group], rank[b.group]) })
	})
	return gathered
}

func keyOf(name keymap.Action) *key {
	keys := allKeys()
	if i := slices.IndexFunc(keys, func(k key) bool { return k.action == name }); i >= 0 {
		return &keys[i]
	}
	return nil
}

// Keys lists every action of the monitor, for the settings to rebind.
func Keys() keymap.Table {
	rows := make(keymap.Table, len(allKeys()))
	for i, k := range allKeys() {
		rows[i] = keymap.Row{Action: k.action, Keys: k.keys, Help: k.help, Group: k.group, Risk: k.risk}
	}
	return rows
}

func (k *key) appliesTo(s *screen.State) bool { return k.applies == nil || k.applies(s) }

// offeredHints returns the hints of the keys that ask for one.
func offeredHints(s *screen.State) []screen.Hint {
	var list []screen.Hint
	keys := allKeys()
	for i := range keys {
		if k := &keys[i]; k.hint != "" && k.appliesTo(s) {
			list = append(list, screen.Hint{Action: k.action, Does: k.hint})
		}
	}
	return list
}

// on makes a handler that works only while a page of one kind is visible.
func on[P page](do func(p P, m *Monitor) tea.Cmd) handler {
	return func(m *Monitor) tea.Cmd {
		if p, visible := m.Page().(P); visible {
			return do(p, m)
		}
		return nil
	}
}

// toggle makes a handler that opens a page, or closes it and all above it.
func toggle[P page](create func() P) handler {
	return func(m *Monitor) tea.Cmd {
		if depth := depthOf[P](m.State); depth > 0 {
			m.Pages = m.Pages[:depth]
			return nil
		}
		return m.push(create())
	}
}
