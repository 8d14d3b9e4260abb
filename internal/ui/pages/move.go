package pages

import (
	"math"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// list is whatever the arrow keys move in.
type list struct {
	index, page int
	moveTo      func(index int)
}

func moveKeys() []key {
	return group(groupMove,
		key{action: "up", keys: "up k", help: "up", do: moveLines(-1)},
		key{action: "down", keys: "down j", help: "down", do: moveLines(1)},
		key{action: "left", keys: "left", help: "left, previous, or fold", do: moveSideways(-1)},
		key{action: "right", keys: "right", help: "right, next, or unfold", do: moveSideways(1)},
		key{action: "page_up", keys: "pgup", help: "a page up", do: move(func(l list) int { return l.index - max(l.page, 1) })},
		key{action: "page_down", keys: "pgdown", help: "a page down", do: move(func(l list) int { return l.index + max(l.page, 1) })},
		key{action: "first", keys: "home", help: "first", do: move(func(list) int { return 0 })},
		key{action: "last", keys: "end", help: "last", do: move(func(list) int { return math.MaxInt32 })},
		key{action: keymap.Switch, keys: "tab", help: "other table, or next metric", do: on(tablePage.next)},
		key{action: keymap.Open, keys: "enter", help: "details", do: func(m *Monitor) tea.Cmd { return m.top().open(m) }},
		key{action: keymap.Back, keys: "esc", help: "back, or clear the filter", do: goBack},
	)
}

func move(to func(from list) int) handler {
	return func(m *Monitor) tea.Cmd {
		l := m.top().list(m.State)
		l.moveTo(to(l))
		return m.top().moved(m)
	}
}

func moveLines(n int) handler { return move(func(l list) int { return l.index + n }) }

func moveSideways(step int) handler {
	return func(m *Monitor) tea.Cmd {
		m.top().sideways(m, step)
		return m.top().moved(m)
	}
}

func goBack(m *Monitor) tea.Cmd {
	m.top().back(m)
	return nil
}

// click selects an entry of the visible page's list, or opens it if it was selected already.
func (m *Monitor) click(index, length int, mayOpen bool) tea.Cmd {
	switch l := m.top().list(m.State); {
	case index < 0 || index >= length:
	case index == l.index && mayOpen:
		return m.top().open(m)
	default:
		l.moveTo(index)
		return m.top().moved(m)
	}
	return nil
}

// clickRow is click for a page whose list is the rows of one table.
func (m *Monitor) clickRow(mouse tea.MouseEvent, rows canvas.Rect, top, length int) tea.Cmd {
	if mouse.Button != tea.MouseButtonLeft || !rows.Contains(mouse.X, mouse.Y) {
		return nil
	}
	return m.click(top+mouse.Y-rows.Y, length, true)
}
