// Package pages holds the monitor's pages. A page is one value with its own keys, hints, state and
// drawing. To add one, write its files and give it a key that opens it.
package pages

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// page is a page as the monitor drives it. Embed base or sheetPage, and write what differs.
type page interface {
	screen.Page
	// refresh is called when the page comes into view, and after each snapshot while it is open.
	refresh(m *Monitor) tea.Cmd
	// settle is called after every message, to bring the cursors into view.
	settle(m *Monitor)
	// list returns what the up and down keys move in.
	list(s *screen.State) list
	// moved is called after a key or a click has moved the cursor.
	moved(m *Monitor) tea.Cmd
	// sideways, open, back and point answer the left and right keys, Enter, Esc and the mouse.
	sideways(m *Monitor, step int)
	open(m *Monitor) tea.Cmd
	back(m *Monitor) tea.Cmd
	point(m *Monitor, mouse tea.MouseEvent) tea.Cmd
	// subject returns what the keys for devices and processes act on.
	subject(s *screen.State) subject
	// focus returns the key of a device to read in detail while the page is open, or "".
	focus(s *screen.State) string
}

// base is a page with one list, that does nothing but close.
type base struct{}

func (base) AllHosts() bool                    { return false }
func (base) CountsFree(*screen.State) bool     { return false }
func (base) Hints(*screen.State) []screen.Hint { return hints(keymap.Back, "back") }
func (base) refresh(*Monitor) tea.Cmd          { return nil }
func (base) settle(m *Monitor)                 { m.top().list(m.State).reveal() }
func (base) moved(*Monitor) tea.Cmd            { return nil }
func (base) sideways(*Monitor, int)            {}
func (base) open(m *Monitor) tea.Cmd           { return m.pop() }
func (base) back(m *Monitor) tea.Cmd           { return m.pop() }
func (base) focus(*screen.State) string        { return "" }

func (base) point(m *Monitor, mouse tea.MouseEvent) tea.Cmd {
	return m.click(mouse, m.top().list(m.State).indexAt(mouse), true)
}

func (base) subject(s *screen.State) subject {
	return subject{refusal: "go back to the devices first, with " + s.Keys.Key(keymap.Back)}
}

// hints pairs each action with the word that follows it.
func hints(pairs ...keymap.Action) []screen.Hint {
	list := make([]screen.Hint, 0, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, screen.Hint{Action: pair[0], Does: string(pair[1])})
	}
	return list
}

// view is what the parts of a page are drawn from.
type view struct {
	*screen.State
	all      canvas.Area
	host     *screen.Host
	snapshot *devices.Snapshot
}

func newView(body canvas.Area, s *screen.State) *view {
	return &view{s, body, s.Host(), &s.Host().Snapshot}
}
