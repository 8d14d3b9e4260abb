package model

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/sampler"
)

// clusterUpdate is what the controller said of the user's Slurm jobs, and when.
type clusterUpdate struct {
	cluster.Queue
	at time.Time
}

func (m *Model) listenToCluster() tea.Cmd {
	updates := m.options.Cluster
	return func() tea.Msg {
		if q, open := <-updates; open {
			return clusterUpdate{q, time.Now()}
		}
		return nil
	}
}

// receivedQueue gives each new node a host. The first host stands for the login node, and a host
// whose job has ended is used again once nothing refers to it.
func (m *Model) receivedQueue(n clusterUpdate) tea.Cmd {
	state, nodes := m.state, n.Nodes()
	places := map[*cluster.Node]int{}
	commands := []tea.Cmd{m.listenToCluster()}
	for _, node := range nodes {
		place, known := state.Cluster.Places[node]
		if !known {
			place = m.addNode(node)
			commands = append(commands, m.listen(place))
		}
		places[node] = place
	}
	state.Now, state.Cluster.Queue, state.Cluster.Places = n.at, n.Queue, places
	return tea.Batch(append(commands, m.pages.Refresh(), m.pages.WatchJobs(state.Hosts[0], n.at))...)
}

func (m *Model) addNode(node *cluster.Node) int {
	place := 1
	for ; place < len(m.updates); place++ {
		awaited := slices.ContainsFunc(m.actions.waiting, func(r request) bool { return r.host == place })
		if m.updates[place] == nil && place != m.state.HostCursor.Index && !awaited {
			break
		}
	}
	if place == len(m.updates) {
		m.updates, m.options.Hosts, m.state.Hosts = append(m.updates, nil), append(m.options.Hosts, Host{}), append(m.state.Hosts, nil)
	}
	m.options.Hosts[place] = Host{Name: node.Title, Source: node, Service: node.Service}
	m.state.Hosts[place] = &screen.Host{
		Name: node.Title, Service: m.state.Hosts[0].Service, History: screen.NewHistory(m.options.Interval, screen.HistorySteps),
	}
	m.updates[place] = sampler.Watch(m.ctx, node)
	return place
}
