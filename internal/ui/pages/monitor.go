package pages

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/replay"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Services is what the pages need from the model.
type Services interface {
	Notify(message string, tone screen.Tone) tea.Cmd
	Ask(q Question)
	// Confirm asks a question to which only y is yes.
	Confirm(label string, then func() tea.Cmd)
	// Request has the selected host carry out actions, after those requested before.
	Request(subject string, actions ...machine.Action) tea.Cmd
	// Enqueue is Request for a change that the page makes itself.
	Enqueue(subject string, work Work) tea.Cmd
	// Context ends with the monitor.
	Context() context.Context
	NextTheme() tea.Cmd
	Quit() tea.Cmd
}

// Work changes something, and returns one line that says what happened or an error that says why not.
type Work func(ctx context.Context) (string, error)

// Question is a prompt for a line of text. Either function may be nil.
type Question struct {
	Label, Value, Hint string
	// Changed follows the typing, and gets "" if the prompt is cancelled.
	Changed func(answer string)
	// Accept takes the answer. After an error the prompt stays.
	Accept func(answer string) (tea.Cmd, error)
}

// Settings holds the user's settings that the pages follow.
type Settings struct {
	Columns []string
	Keys    map[string][]string
	Lease   time.Duration
	// ParseChanges reads the flags of devtop set.
	ParseChanges func(words []string) (job.Changes, error)
}

// Result is the message that a page's own command returns. The model calls it.
type Result func(m *Monitor) tea.Cmd

// Monitor hands keys, clicks and snapshots to the open pages.
type Monitor struct {
	*screen.State
	Services
	// Player is nil unless a recording is being played.
	Player   *replay.Player
	settings Settings
	watches  map[*screen.Host]*jobWatch
}

// New binds the keys of state and opens its first page.
func New(state *screen.State, services Services, settings Settings) *Monitor {
	state.Keys = Keys().Bind(settings.Keys)
	devicesPage := newDevices(settings.Columns)
	if state.Pages = []screen.Page{devicesPage}; len(state.Hosts) > 1 {
		state.Pages[0] = &Hosts{devices: devicesPage}
	} else if state.Cluster != nil {
		state.Pages[0] = &Slurm{devices: devicesPage}
	}
	return &Monitor{State: state, Services: services, settings: settings, watches: map[*screen.Host]*jobWatch{}}
}

func (m *Monitor) top() page { return m.Page().(page) }

func (m *Monitor) push(p page) tea.Cmd {
	m.Pages = append(m.Pages, p)
	return p.refresh(m)
}

// pop goes back to the page beneath, if there is one.
func (m *Monitor) pop() { m.Pages = m.Pages[:max(len(m.Pages)-1, 1)] }

// depthOf returns the place of a kind of page among the open ones, or -1.
func depthOf[P page](s *screen.State) int {
	return slices.IndexFunc(s.Pages, func(p screen.Page) bool {
		_, is := p.(P)
		return is
	})
}

// Refresh tells the open pages that the selected host has a new snapshot.
func (m *Monitor) Refresh() tea.Cmd {
	var commands []tea.Cmd
	for _, p := range m.Pages {
		if cmd := p.(page).refresh(m); cmd != nil {
			commands = append(commands, cmd)
		}
	}
	return tea.Batch(commands...)
}

// Settle scrolls so that the cursors are in view.
func (m *Monitor) Settle() { m.top().settle(m.State) }

// Focus returns the key of the device that the open pages show in detail, or "".
func (m *Monitor) Focus() string {
	for _, p := range slices.Backward(m.Pages) {
		if key := p.(page).focus(m.State); key != "" {
			return key
		}
	}
	return ""
}

// Press does what a key is bound to.
func (m *Monitor) Press(row keymap.Row) tea.Cmd {
	switch {
	case row.Risk == keymap.Safe:
	case m.Replay != nil:
		return m.warn("actions are off in a replay")
	case m.ReadOnly:
		return m.warn("read-only: actions are off")
	}
	if k := keyOf(row.Action); k != nil {
		return k.do(m)
	}
	return nil
}

// Point handles a click or a turn of the wheel.
func (m *Monitor) Point(mouse tea.MouseEvent) tea.Cmd {
	if mouse.Action != tea.MouseActionPress {
		return nil
	}
	body := m.Frame().Body
	mouse.X, mouse.Y = mouse.X-body.X, mouse.Y-body.Y
	cmd := m.top().point(m, mouse)
	switch mouse.Button {
	case tea.MouseButtonWheelUp:
		return moveLines(-1)(m)
	case tea.MouseButtonWheelDown:
		return moveLines(1)(m)
	}
	return cmd
}

func (m *Monitor) warn(message string) tea.Cmd { return m.Notify(message, screen.Warning) }
