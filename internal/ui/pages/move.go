package pages

import (
	"math"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// list is whatever the arrow keys move in.
type list struct {
	*screen.Cursor
	length int
	// rows is where it is on the page.
	rows canvas.Rect
	// then, if set, is called after each move.
	then func()
}

// scrolling is a list with no cursor on screen. Its index is its first line in view, and a click does nothing.
func scrolling(top *screen.Cursor, lines, visible int) list {
	return list{Cursor: top, length: max(lines-visible, 0) + 1, rows: canvas.Rect{H: visible}}
}

func (l list) moveTo(index int) {
	if l.MoveTo(index, l.length); l.then != nil {
		l.then()
	}
}

func (l list) reveal() {
	l.MoveTo(l.Index, l.length)
	l.Reveal(l.rows.H, l.length)
}

// indexAt returns the entry under the pointer, or -1.
func (l list) indexAt(mouse tea.MouseEvent) int {
	if !l.rows.Contains(mouse.X, mouse.Y) {
		return -1
	}
	return l.Top + mouse.Y - l.rows.Y
}

func moveKeys() []key {
	return group("move",
		key{action: "up", keys: "up k", help: "up", do: moveLines(-1)},
		key{action: "down", keys: "down j", help: "down", do: moveLines(1)},
		key{action: "left", keys: "left", help: "left, previous, or fold", do: moveSideways(-1)},
		key{action: "right", keys: "right", help: "right, next, or unfold", do: moveSideways(1)},
		key{action: "page_up", keys: "pgup", help: "a page up", do: move(func(l list) int { return l.Index - max(l.rows.H, 1) })},
		key{action: "page_down", keys: "pgdown", help: "a page down", do: move(func(l list) int { return l.Index + max(l.rows.H, 1) })},
		key{action: "first", keys: "home", help: "first", do: move(func(list) int { return 0 })},
		key{action: "last", keys: "end", help: "last", do: move(func(list) int { return math.MaxInt32 })},
		key{action: keymap.Switch, keys: "tab", help: "other table, or next metric", do: on(tablePage.next)},
		key{action: keymap.Open, keys: "enter", help: "details", do: on(page.open)},
		key{action: keymap.Back, keys: "esc", help: "back, or clear the filter", do: on(page.back)},
	)
}

func move(to func(from list) int) handler {
	return func(m *Monitor) tea.Cmd {
		l := m.top().list(m.State)
		l.moveTo(to(l))
		return m.top().moved(m)
	}
}

func moveLines(n int) handler { return move(func(l list) int { return l.Index + n }) }

func moveSideways(step int) handler {
	return func(m *Monitor) tea.Cmd {
		m.top().sideways(m, step)
		return m.top().moved(m)
	}
}

// click selects an entry of the visible page's list, or opens it if it was selected already.
func (m *Monitor) click(mouse tea.MouseEvent, index int, mayOpen bool) tea.Cmd {
	switch l := m.top().list(m.State); {
	case mouse.Button != tea.MouseButtonLeft || index < 0 || index >= l.length:
	case index == l.Index && mayOpen:
		return m.top().open(m)
	default:
		l.moveTo(index)
		return m.top().moved(m)
	}
	return nil
}
