package model

import (
	"cmp"
	"fmt"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/screen"
)

// act turns an action key into a request about what is under the cursor at this moment.
func (m *Model) act(command screen.Command) tea.Cmd {
	s, d := m.state, m.state.Device()
	page := s.Page()
	onProcess := page == screen.PageProcess || page == screen.PageDevices && s.OnProcesses
	switch {
	case s.Replay != nil:
		return m.notify("actions are off in a replay", screen.Warning)
	case s.ReadOnly:
		return m.notify("read-only: actions are off", screen.Warning)
	case page == screen.PageHosts:
		return m.notify("open a host first, with "+s.Keys.Key(screen.Open), screen.Warning)
	case page == screen.PageHelp || page == screen.PageUsers:
		return m.notify("go back to the devices first, with "+s.Keys.Key(screen.Back), screen.Warning)
	case d == nil:
		return m.notify("no device is known yet", screen.Warning)
	case onProcess && (command == screen.Adopt || command.Signal() != ""):
		return m.actOnProcess(command)
	case onProcess:
		return m.notify("that key is for a device, and the cursor is on a process", screen.Warning)
	case command.Signal() != "":
		return m.notify("choose a process first, with "+s.Keys.Key(screen.Switch), screen.Warning)
	}
	switch command {
	case screen.MakeDefault:
		return m.request(d.ID, action.Action{Kind: action.MakeDefault, Device: d.Key})
	case screen.Exclude:
		return m.request(d.ID, action.Action{Kind: action.ToggleExclude, Device: d.Key})
	case screen.Lock:
		return m.request(d.ID, action.Action{Kind: action.ToggleLease, Device: d.Key, Duration: m.options.Lease})
	case screen.Adopt:
		if job, found := screen.OwnJob(d, s.Host().Snapshot.User); found {
			return m.adopt(job)
		}
		return m.notify("you have no job to adopt on "+d.ID, screen.Warning)
	}
	m.askForLease(d.ID, d.Key)
	return nil
}

func (m *Model) askForLease(id, key string) {
	lease := action.Action{Kind: action.Lease, Device: key}
	usual := units.Typed(m.options.Lease)
	withNote := question{accept: func(note string) (tea.Cmd, error) {
		lease.Note = note
		return m.request(id, lease), nil
	}}
	withLength := func(typed string) (_ tea.Cmd, err error) {
		if lease.Duration, err = units.ParseDuration(cmp.Or(typed, usual)); err != nil {
			return nil, err
		} else if lease.Duration > lockfile.MaxLease {
			return nil, fmt.Errorf("a lease lasts at most %dd", lockfile.MaxLease/(24*time.Hour))
		}
		m.ask(screen.Prompt{Label: "note:", Hint: "optional; everyone sees it"}, withNote)
		return nil, nil
	}
	m.ask(screen.Prompt{Label: "lease " + id + " for:", Hint: "such as 90m or 2d; enter for " + usual}, question{accept: withLength})
}

func (m *Model) actOnProcess(command screen.Command) tea.Cmd {
	s := m.state
	row, found := s.Processes.Selected()
	if s.Page() == screen.PageProcess {
		row, found = s.Inspected, !s.Ended
	}
	switch {
	case !found:
		return m.notify("there is no such process any more", screen.Warning)
	case row.Birth == 0:
		return m.notify(fmt.Sprintf("process %d cannot be identified from here, so it is left alone", row.PID), screen.Danger)
	case command == screen.Adopt && row.User.Or("") != s.Host().Snapshot.User:
		return m.notify("only your own job can be adopted", screen.Warning)
	case command == screen.Adopt:
		return m.adopt(row.Process)
	}
	signal := action.Action{Kind: action.Signal, PID: row.PID, Birth: row.Birth, Signal: command.Signal()}
	m.confirm(fmt.Sprintf("send %s to %d of %s? %s", signal.Signal, row.PID, row.User.Or("an unknown user"), row.Command.Or("")),
		func() tea.Cmd { return m.request(fmt.Sprint("process ", signal.PID), signal) })
	return nil
}

func (m *Model) adopt(job *devices.Process) tea.Cmd {
	return m.request(fmt.Sprint("process ", job.PID), action.Action{Kind: action.Adopt, PID: job.PID, Birth: job.Birth})
}
