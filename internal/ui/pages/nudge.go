package pages

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
)

func askToNudge(m *Monitor, d *devices.Status) tea.Cmd {
	id, key := d.ID, d.Key
	m.Ask(Question{Label: "nudge the user of " + id + ":", Hint: "an optional note; enter sends it", Accept: func(note string) (tea.Cmd, error) {
		return m.Request(id, machine.Action{Kind: machine.Nudge, Device: key, Note: note}), nil
	}})
	return nil
}
