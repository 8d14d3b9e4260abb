// Package model is the monitor's Elm-style model. Snapshots and keys come in as messages, actions
// leave as commands, and Update touches neither files nor clocks.
package model

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/sampler"
	"github.com/devtop/devtop/themes"
	"github.com/devtop/devtop/tui"
)

// historySteps is how far back the graphs go: 20 minutes at the usual interval.
const historySteps = 1200

// Host is a machine to watch.
type Host struct {
	// Name is what the user called another machine, or "" for this one.
	Name   string
	Source sampler.Source
	// Performer carries out the action keys. Without one on every host, they are off.
	Performer action.Performer
}

// Options says what the monitor shows, and how.
type Options struct {
	// Hosts has at least one host, unless there is a Recording to play instead.
	Hosts     []Host
	Recording Recording
	// Interval is the time between the sources' snapshots, and Lease the length of a lease taken with one key.
	Interval, Lease time.Duration
	Simulated       bool

	Theme themes.Theme
	// ThemeDir is the settings directory, whose themes the theme key offers too.
	ThemeDir string
	Colours  termenv.Profile
	ASCII    bool
	// Columns and Keys are as in the settings file.
	Columns []string
	Keys    map[string][]string
}

// Model is the monitor. It implements [tea.Model].
type Model struct {
	ctx     context.Context
	options Options
	state   *screen.State
	skin    *tui.Skin

	early    earlyKeys
	question *question
	actions  actionQueue
	player   *player
	focus    focus
	// notices counts those shown, so that a timer clears only its own.
	notices      int
	themePresses int
}

// New returns a monitor whose commands end with ctx. It does not close the sources.
func New(ctx context.Context, options Options) *Model {
	m := &Model{ctx: ctx, options: options, skin: tui.NewSkin(options.Theme, options.Colours, options.ASCII)}
	hosts := make([]*screen.Host, max(len(options.Hosts), 1))
	for i := range hosts {
		hosts[i] = &screen.Host{History: screen.NewHistory(options.Interval, historySteps)}
	}
	m.state = screen.New(hosts, options.Columns, options.Keys)
	m.state.Interval, m.state.Simulated = options.Interval, options.Simulated
	for i, host := range options.Hosts {
		hosts[i].Name = host.Name
		m.state.Remote = m.state.Remote || host.Name != ""
		m.state.ReadOnly = m.state.ReadOnly || host.Performer == nil
	}
	if options.Recording != nil {
		m.state.ReadOnly, m.state.Replay = true, &screen.Replay{Speed: 1, Count: 1}
		m.player = &player{ctx: ctx, recording: options.Recording, Replay: m.state.Replay, host: hosts[0]}
	}
	m.early.holding = len(hosts) == 1
	return m
}

// Init implements [tea.Model].
func (m *Model) Init() tea.Cmd {
	if m.player != nil {
		return m.player.seek(0)
	}
	commands := []tea.Cmd{m.tick()}
	for i := range m.options.Hosts {
		commands = append(commands, m.listen(i))
	}
	return tea.Batch(commands...)
}

// Update implements [tea.Model].
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	m.state.Settle()
	m.refocus()
	return m, cmd
}

func (m *Model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.state.Width, m.state.Height = msg.Width, msg.Height
	case tea.KeyMsg:
		return m.typed(msg)
	case tea.MouseMsg:
		m.pointed(tea.MouseEvent(msg))
	case news:
		return m.received(msg)
	case clock:
		return m.ticked(time.Time(msg))
	case waitedEnough:
		return m.dropEarlyKeys()
	case outcome:
		return m.finished(msg)
	case noticeExpired:
		if int(msg) == m.notices {
			m.state.Notice = screen.Phrase{}
		}
	case themeLoaded:
		return m.wear(msg)
	case playback:
		cmd := m.player.update(msg)
		m.state.Refresh()
		return tea.Batch(cmd, m.releaseEarlyKeys())
	}
	return nil
}

// View implements [tea.Model].
func (m *Model) View() string {
	var frame canvas.Canvas
	m.Draw(&frame)
	return frame.String()
}

// Draw is View for a terminal that is sent only the cells that change.
func (m *Model) Draw(onto *canvas.Canvas) { tui.Render(onto, m.state, m.skin) }
