package pages

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/replay"
	"github.com/devtop/devtop/internal/ui/screen"
)

// replayKeys work on every page while a recording is played.
func replayKeys() []key {
	row := func(name keymap.Action, keys, help string, do handler) key {
		replaying := func(s *screen.State) bool { return s.Replay != nil }
		return key{action: name, keys: keys, help: help, group: "replay", applies: replaying, do: do}
	}
	return []key{
		row("pause", "space", "pause or play", func(m *Monitor) tea.Cmd { return m.Player.TogglePause() }),
		row("step_back", ",", "a snapshot back", func(m *Monitor) tea.Cmd { return m.Player.Step(-1) }),
		row("step_forward", ".", "a snapshot forward", func(m *Monitor) tea.Cmd { return m.Player.Step(1) }),
		row("minute_back", "[", "a minute back", func(m *Monitor) tea.Cmd { return m.Player.Skip(-time.Minute) }),
		row("minute_forward", "]", "a minute forward", func(m *Monitor) tea.Cmd { return m.Player.Skip(time.Minute) }),
		row("hour_back", "{", "an hour back", func(m *Monitor) tea.Cmd { return m.Player.Skip(-time.Hour) }),
		row("hour_forward", "}", "an hour forward", func(m *Monitor) tea.Cmd { return m.Player.Skip(time.Hour) }),
		row("go_to", "g", "go to a time or percentage", askWhereToGo),
		row("slower", "-", "slower", func(m *Monitor) tea.Cmd { return m.Player.ShiftSpeed(-1) }),
		row("faster", "+ =", "faster", func(m *Monitor) tea.Cmd { return m.Player.ShiftSpeed(1) }),
	}
}

func askWhereToGo(m *Monitor) tea.Cmd {
	m.Ask(Question{Label: "go to:", Hint: replay.PlaceExamples, Accept: m.Player.GoTo})
	return nil
}
