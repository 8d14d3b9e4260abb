package model

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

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
	case key.Alt && m.state.Keys.Lookup(key) == "":
		// Escape and the next key look like Alt and that key. Only a harmless one is taken so.
		escape := m.pressed(tea.KeyMsg{Type: tea.KeyEscape})
		if key.Alt = false; m.state.Keys.Lookup(key).Acts() {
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
	if held, cmd := m.hold(key); held {
		return cmd
	}
	if m.question != nil {
		return m.answer(key)
	}
	command := m.state.Keys.Lookup(key)
	switch {
	case command == screen.Quit:
		return m.quit()
	case command == "" || m.actions.quitting:
		return nil
	case len(m.actions.waiting) == 0:
		m.state.Notice = screen.Phrase{}
	}
	switch {
	case command.Acts():
		return m.act(command)
	case command.Plays():
		return m.play(command)
	case command == screen.NextTheme:
		return m.nextTheme()
	}
	m.move(command)
	m.turnPage(command)
	m.arrange(command)
	return nil
}

func (m *Model) turnPage(command screen.Command) {
	s := m.state
	switch command {
	case screen.Open:
		m.open()
	case screen.Back:
		m.back()
	case screen.Help:
		m.toggle(screen.PageHelp)
	case screen.Users:
		m.toggle(screen.PageUsers)
	case screen.Switch:
		if s.Page() == screen.PageDevices {
			m.focusProcesses(!s.OnProcesses)
		}
	}
}

func (m *Model) toggle(page screen.Page) {
	s := m.state
	if !s.Shows(page) {
		s.Push(page)
		return
	}
	for s.Shows(page) {
		s.Pop()
	}
}

func (m *Model) open() {
	s := m.state
	switch row, hasRow := s.Processes.Selected(); {
	case s.Page() == screen.PageHosts:
		s.Push(screen.PageDevices)
		m.focusProcesses(false)
	case s.Page() != screen.PageDevices:
		s.Pop()
	case s.OnProcesses && hasRow:
		s.Inspected, s.Ended = row, false
		s.Push(screen.PageProcess)
	case !s.OnProcesses && s.Device() != nil:
		s.Push(screen.PageDetails)
	}
}

func (m *Model) back() {
	s := m.state
	switch {
	case s.Page() != screen.PageDevices:
		s.Pop()
	case s.Processes.Filter != "":
		m.filter("")
	case s.OnProcesses:
		m.focusProcesses(false)
	default:
		s.Pop()
	}
}

func (m *Model) focusProcesses(on bool) {
	m.state.OnProcesses = on
	m.state.ListProcesses()
}

// arrange filters and sorts the process table.
func (m *Model) arrange(command screen.Command) {
	s := m.state
	if s.Page() != screen.PageDevices {
		return
	}
	switch command {
	case screen.Filter:
		m.ask(screen.Prompt{Label: "filter:", Value: s.Processes.Filter, Hint: "enter keeps it, esc clears it"}, question{changed: m.filter})
	case screen.SortPrevious:
		m.sortByNeighbour(-1)
	case screen.SortNext:
		m.sortByNeighbour(1)
	case screen.Reverse:
		s.SortBy(s.Processes.Order().Column)
	case screen.Tree:
		s.Processes.Tree = !s.Processes.Tree
		s.ListProcesses()
	}
}

func (m *Model) filter(words string) {
	m.state.Processes.Filter = words
	m.state.ListProcesses()
}

// sortByNeighbour also reaches the columns that a narrow screen leaves out, since sorting shows them.
func (m *Model) sortByNeighbour(step int) {
	const ample = 1000
	fields, current := m.state.Fields(ample), m.state.Processes.Order().Column
	if n := len(fields); n > 0 {
		i := slices.IndexFunc(fields, func(f screen.Field) bool { return f.Column == current })
		m.state.SortBy(fields[(i+step+n)%n].Column)
	}
}
