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
	keys     []key
	watches  map[*screen.Host]*jobWatch
}

// New binds the keys of state and opens its first page.
func New(state *screen.State, services Services, settings Settings) *Monitor {
	state.Keys = Keys().Bind(settings.Keys)
	first := overview{devices: &devicesPage{processes: screen.NewProcessList(settings.Columns)}}
	if state.Pages = []screen.Page{first.devices}; len(state.Hosts) > 1 {
		state.Pages[0] = &hostsPage{first}
	} else if state.Cluster != nil {
		state.Pages[0] = &slurmPage{overview: first}
	}
	return &Monitor{State: state, Services: services, settings: settings, keys: allKeys(), watches: map[*screen.Host]*jobWatch{}}
}

func (m *Monitor) top() page { return m.Page().(page) }

func (m *Monitor) push(p page) tea.Cmd {
	m.Pages = append(m.Pages, p)
	return p.refresh(m)
}

// pop goes back to the page beneath, if there is one.
func (m *Monitor) pop() tea.Cmd { return m.keep(max(len(m.Pages)-1, 1)) }

// keep closes all pages but the first few. The one that comes into view may have waited for that.
func (m *Monitor) keep(count int) tea.Cmd {
	m.Pages = m.Pages[:count]
	return m.top().refresh(m)
}

// toggle opens a page, or closes the open one of its kind and all above it.
func toggle[P page](m *Monitor, p P) tea.Cmd {
	if depth := depthOf[P](m.State); depth > 0 {
		return m.keep(depth)
	}
	return m.push(p)
}

// fetch runs slow in a command, and then what that returns on the model's goroutine. busy is true in between.
func (m *Monitor) fetch(busy *bool, slow func(context.Context, machine.Service) Result) tea.Cmd {
	*busy = true
	ctx, service := m.Context(), m.Host().Service
	return func() tea.Msg {
		then := slow(ctx, service)
		return Result(func(m *Monitor) tea.Cmd {
			*busy = false
			return then(m)
		})
	}
}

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
		commands = append(commands, p.(page).refresh(m))
	}
	return tea.Batch(commands...)
}

// Settle scrolls so that the cursors are in view.
func (m *Monitor) Settle() { m.top().settle(m) }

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
	switch i := slices.IndexFunc(m.keys, func(k key) bool { return k.action == row.Action }); {
	case i < 0:
	case m.keys[i].appliesTo(m.State):
		return m.keys[i].do(m)
	case m.keys[i].refusal != "":
		return m.warn(m.keys[i].refusal)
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
