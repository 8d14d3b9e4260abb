package model

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/sampler"
)

// hostUpdate is what a host's source said, and when.
type hostUpdate struct {
	sampler.Update
	host int
	at   time.Time
	// history, if set, leads up to the snapshot.
	history *screen.History
}

// withPast is a source that knows what came before its first snapshot, as the demo does.
type withPast interface {
	Before(first devices.Snapshot, step time.Duration) iter.Seq[devices.Snapshot]
}

// clock keeps ages true while no snapshot comes.
type clock time.Time

// listen waits for the next update from a host's sampler.
func (m *Model) listen(host int) tea.Cmd {
	updates, step := m.updates[host], m.options.Interval
	from := m.options.Hosts[host].Source
	if node, isNode := from.(*cluster.Node); isNode {
		from = node.Stream
	}
	source, remembers := from.(withPast)
	remembers = remembers && !m.state.Hosts[host].Ready
	quiet := m.state.StaleAfter()
	postpone := !m.state.Remote // other hosts' ages are shown, and count on
	return func() tea.Msg {
		update, open := <-updates
		if !open {
			update.Err = io.EOF
		}
		if postpone && update.Err == nil {
			m.alarm.Reset(quiet) // a snapshot brings the time too, so a steady source spares the clock's frames
		}
		n := hostUpdate{Update: update, host: host, at: time.Now()}
		if remembers && update.Err == nil {
			n.history = screen.NewHistory(step, screen.HistorySteps)
			for past := range source.Before(update.Snapshot, step) {
				n.history.Add(&past)
			}
		}
		return n
	}
}

func (m *Model) tick() tea.Cmd {
	wait := m.state.StaleAfter()
	if host := m.state.Host(); m.state.Remote || host.HasData() && m.state.Trouble(host).Text != "" {
		wait = time.Second
	}
	return func() tea.Msg {
		m.alarm.Reset(wait)
		return clock(<-m.alarm.C)
	}
}

func (m *Model) ticked(now time.Time) tea.Cmd {
	m.state.Now = now
	for _, host := range m.state.Hosts {
		if m.state.Trouble(host).Text != "" {
			host.GoStale()
		}
	}
	return m.tick()
}

func (m *Model) received(n hostUpdate) tea.Cmd {
	host := m.state.Hosts[n.host]
	m.state.Now = n.at
	switch {
	case errors.Is(n.Err, io.EOF) && m.state.Cluster != nil:
		host.Err, m.updates[n.host] = errors.New("its job no longer runs here"), nil
		host.GoStale()
		return nil
	case errors.Is(n.Err, io.EOF) || m.ctx.Err() != nil:
		host.Err = errors.New("no more snapshots")
		host.GoStale()
		return m.dropEarlyKeys()
	case n.Err != nil:
		host.Err = n.Err
		host.GoStale()
		return tea.Batch(m.listen(n.host), m.dropEarlyKeys())
	}
	host.Show(n.Snapshot, n.at)
	host.History = cmp.Or(n.history, host.History)
	host.History.Add(&host.Snapshot)
	var refresh, watch tea.Cmd
	if host == m.state.Host() {
		refresh = m.pages.Refresh()
	}
	if m.state.Cluster == nil { // a node has no jobs but the login node's
		watch = m.pages.WatchJobs(host, n.Snapshot.Time)
	}
	return tea.Batch(m.listen(n.host), refresh, watch, m.releaseEarlyKeys())
}

// focus is the device that is being read in detail. The zero value is none.
type focus struct {
	host int
	key  string
}

// refocus asks for slow readings and the host's processes only while they are on screen.
func (m *Model) refocus() {
	var wanted focus
	if key := m.pages.Focus(); key != "" && m.state.Host().Ready {
		wanted = focus{m.state.HostCursor.Index, key}
	}
	if was := m.focus; wanted != was && m.player == nil {
		m.focus = wanted
		if was.key != "" {
			m.refreshHost(was.host)
		}
		if wanted.key != "" && (was.key == "" || was.host != wanted.host) {
			m.refreshHost(wanted.host)
		}
	}
}

// refreshHost tells a host what is in focus there, which also brings its next snapshot forward.
func (m *Model) refreshHost(host int) {
	focuser, ok := m.options.Hosts[host].Source.(sampler.Focuser)
	switch {
	case !ok:
	case m.focus.host == host && m.focus.key != "":
		focuser.Focus(m.focus.key)
	default:
		focuser.Focus()
	}
}
