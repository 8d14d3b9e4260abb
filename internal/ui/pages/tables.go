package pages

import (
	"slices"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// tablePage is a page whose table is filtered, sorted and tagged. All such pages have the same keys.
type tablePage interface {
	page
	choices() *screen.Choices
	// rebuild makes the rows anew, after a change of filter or order.
	rebuild(s *screen.State)
	// nextColumn returns the column to sort by, so many steps from the present one.
	nextColumn(s *screen.State, step int) string
	// tagged counts what is tagged and not hidden by the filter.
	tagged() int
	// tag and next answer the keys m and Tab.
	tag(m *Monitor) tea.Cmd
	next(m *Monitor) tea.Cmd
}

const (
	filterHint = "enter keeps it, esc clears it"
	// ampleWidth has room for the columns that a narrow screen leaves out. Sorting by one shows it.
	ampleWidth = 1000
)

func tableKeys() []key {
	sortAlong := func(step int) handler {
		return on(func(p tablePage, m *Monitor) tea.Cmd {
			if column := p.nextColumn(m.State, step); column != "" { // there is none until the rows have come
				return sortBy(p, m, column)
			}
			return nil
		})
	}
	reverse := func(p tablePage, m *Monitor) tea.Cmd { return sortBy(p, m, p.choices().Order.Column) }
	return group(groupTables,
		key{action: keymap.Filter, keys: "/", help: "filter, or search a log", do: on(askForFilter)},
		key{action: "sort_previous", keys: "<", help: "sort by previous column", do: sortAlong(-1)},
		key{action: "sort_next", keys: ">", help: "sort by next column", do: sortAlong(1)},
		key{action: "reverse", keys: "r", help: "reverse the order", do: on(reverse)},
		key{action: "tag", keys: "m", help: "tag it, to act on several", do: on(tablePage.tag)},
	)
}

func sortBy(p tablePage, m *Monitor, column string) tea.Cmd {
	p.choices().SortBy(column)
	p.rebuild(m.State)
	return p.moved(m)
}

// clickedTitle returns the column whose title was clicked, or "".
func clickedTitle[R any](mouse tea.MouseEvent, table canvas.Rect, fields screen.Layout[R]) string {
	if rows := draw.RowsOf(table); mouse.Button == tea.MouseButtonLeft && mouse.Y == rows.Y-1 && draw.Boxed(table) {
		return fields.At(mouse.X - rows.X)
	}
	return ""
}

func askForFilter(p tablePage, m *Monitor) tea.Cmd {
	if jobs, ok := p.(*jobsPage); ok && jobs.logOnly {
		m.Ask(Question{Label: "search:", Value: jobs.log.query, Hint: filterHint, Changed: jobs.log.search})
		return nil
	}
	m.Ask(Question{Label: "filter:", Value: p.choices().Filter, Hint: filterHint, Changed: func(words string) {
		p.choices().Filter = words
		p.rebuild(m.State)
	}})
	return nil
}

// undoChoice answers Esc: it takes the tags away, or else the filter. It reports whether there was either.
func undoChoice(p tablePage, s *screen.State) bool {
	c, tagged := p.choices(), p.tagged() > 0
	if !tagged && c.Filter == "" {
		return false
	}
	if c.ClearTags(); !tagged { // with the filter go the tags that it hid
		c.Filter = ""
		p.rebuild(s)
	}
	return true
}

// labelChoices shows the tags and the filter on a table's border.
func labelChoices(top *draw.Edge, c *screen.Choices, tagged int) {
	if tagged > 0 {
		top.Label(strconv.Itoa(tagged)+" tagged", draw.Toned(screen.Warning))
	}
	if c.Filter != "" {
		top.Label("/"+c.Filter, draw.Toned(screen.Warning))
	}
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
