package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// tablePage is a page whose table is filtered, sorted and tagged. All such pages have the same keys.
type tablePage interface {
	page
	askForFilter(m *Monitor) tea.Cmd
	sortByNeighbour(m *Monitor, step int) tea.Cmd
	reverse(m *Monitor) tea.Cmd
	tag(m *Monitor) tea.Cmd
	// next answers Tab.
	next(m *Monitor) tea.Cmd
}

const (
	filterHint = "enter keeps it, esc clears it"
	// ampleWidth has room for the columns that a narrow screen leaves out. Sorting by one shows it.
	ampleWidth = 1000
)

func tableKeys() []key {
	sortBy := func(step int) handler {
		return on(func(p tablePage, m *Monitor) tea.Cmd { return p.sortByNeighbour(m, step) })
	}
	return group(groupTables,
		key{action: keymap.Filter, keys: "/", help: "filter, or search a log", do: on(tablePage.askForFilter)},
		key{action: "sort_previous", keys: "<", help: "sort by previous column", do: sortBy(-1)},
		key{action: "sort_next", keys: ">", help: "sort by next column", do: sortBy(1)},
		key{action: "reverse", keys: "r", help: "reverse the order", do: on(tablePage.reverse)},
		key{action: "tag", keys: "m", help: "tag it, to act on several", do: on(tablePage.tag)},
	)
}

// neighbour returns the name of the column so many steps from the current one.
func neighbour[R any](fields screen.Layout[R], current string, step int) string {
	fields = slices.DeleteFunc(fields, func(f screen.Field[R]) bool { return f.Bar != nil })
	if len(fields) == 0 {
		return current
	}
	i := slices.IndexFunc(fields, func(f screen.Field[R]) bool { return f.Is(current) })
	if i < 0 && step < 0 {
		i = 0
	}
	return fields[(i+step+len(fields))%len(fields)].Label()
}
