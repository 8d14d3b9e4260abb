// Package model is the monitor's Elm-style model. Snapshots and keys come in as messages, actions
// leave as commands, and Update touches neither files nor clocks.
package model

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/ui/replay"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/sampler"
	"github.com/devtop/devtop/themes"
	"github.com/devtop/devtop/tui"
)

// Host is a machine to watch.
type Host struct {
	// Name is what the user called another machine, or "" for this one.
	Name   string
	Source sampler.Source
	// Service carries out the action keys, and gives the pages of jobs and of usage. Without one on
	// every host, the keys that change something are off.
	Service machine.Service
}

// Options says what the monitor shows, and how.
type Options struct {
	// Hosts has at least one host, unless there is a Recording to play instead.
	Hosts     []Host
	Recording replay.Recording
	// Cluster, if set, brings the user's Slurm jobs and their nodes. Hosts then has only the login node, with no Source.
	Cluster <-chan cluster.Queue
	// Interval is the time between the sources' snapshots, and Lease the length of a lease taken with one key.
	Interval, Lease time.Duration
	Simulated       bool
	// ReadOnly turns off the keys that change something.
	ReadOnly bool

	Theme themes.Theme
	// ThemeDir is the settings directory, whose themes the theme key offers too.
	ThemeDir string
	Colours  termenv.Profile
	ASCII    bool
	// Columns and Keys are as in the settings file.
	Columns []string
	Keys    map[string][]string
	// ParseChanges reads the flags of devtop set, for the key that changes jobs.
	ParseChanges func(words []string) (job.Changes, error)
}

// Model is the monitor. It implements [tea.Model].
type Model struct {
	ctx     context.Context
	options Options
	state   *screen.State
	pages   *pages.Monitor
	skin    *tui.Skin
	// updates has a channel for each host, which a sampler goroutine fills.
	updates []<-chan sampler.Update
	// alarm sends the next clock message. Only commands touch it.
	alarm *time.Timer

	early    earlyKeys
	question *question
	actions  actionQueue
	player   *replay.Player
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
		hosts[i] = &screen.Host{History: screen.NewHistory(options.Interval, screen.HistorySteps)}
	}
	// The size is that of a terminal which reports none.
	m.state = &screen.State{Width: 80, Height: 24, Hosts: hosts, Interval: options.Interval, Simulated: options.Simulated}
	if options.Cluster != nil {
		m.state.Cluster, m.state.Remote = &screen.Cluster{}, true
	}
	m.pages = pages.New(m.state, m, pages.Settings{Columns: options.Columns, Keys: options.Keys, Lease: options.Lease, ParseChanges: options.ParseChanges})
	for i, host := range options.Hosts {
		hosts[i].Name, hosts[i].Service = host.Name, host.Service
		m.state.Remote = m.state.Remote || host.Name != ""
		m.state.ReadOnly = m.state.ReadOnly || options.ReadOnly || host.Service == nil
	}
	if options.Recording != nil {
		m.player = replay.NewPlayer(ctx, options.Recording, hosts[0])
		m.state.ReadOnly, m.state.Replay, m.pages.Player = true, m.player.Replay, m.player
	}
	m.early.holding = len(hosts) == 1 && options.Cluster == nil
	return m
}

// Init implements [tea.Model].
func (m *Model) Init() tea.Cmd {
	if m.player != nil {
		return m.player.Seek(0)
	}
	m.alarm = time.NewTimer(m.state.StaleAfter())
	if m.options.Cluster != nil {
		m.updates = append(m.updates, nil)
		return tea.Batch(m.tick(), m.listenToCluster())
	}
	commands := []tea.Cmd{m.tick()}
	for i, host := range m.options.Hosts {
		m.updates = append(m.updates, sampler.Watch(m.ctx, host.Source))
		commands = append(commands, m.listen(i))
	}
	return tea.Batch(commands...)
}

// Update implements [tea.Model].
func (m *Model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	m.pages.Settle()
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
		if m.question == nil && !m.early.holding {
			return m.pages.Point(tea.MouseEvent(msg))
		}
	case hostUpdate:
		return m.received(msg)
	case clusterUpdate:
		return m.receivedQueue(msg)
	case clock:
		return m.ticked(time.Time(msg))
	case earlyKeysExpired:
		return m.dropEarlyKeys()
	case outcome:
		return m.finished(msg)
	case noticeExpired:
		if int(msg) == m.notices {
			m.state.Notice = screen.Phrase{}
		}
	case themeLoaded:
		return m.applyTheme(msg)
	case replay.Result:
		return tea.Batch(m.player.Update(msg), m.pages.Refresh(), m.releaseEarlyKeys())
	case pages.Result:
		return msg(m.pages)
	}
	return nil
}

// View implements [tea.Model].
func (m *Model) View() string {
	var frame canvas.Canvas
	m.Draw(&frame)
	return frame.String()
}

// Draw is View for devtop's own renderer, which sends only the cells that change. Other programs need only View.
func (m *Model) Draw(onto *canvas.Canvas) { tui.Render(onto, m.state, m.skin) }

// Context ends with the monitor.
func (m *Model) Context() context.Context { return m.ctx }
