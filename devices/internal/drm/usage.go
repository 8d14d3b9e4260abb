package drm

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/openfiles"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// Usage is what the clients in sight do on one card.
type Usage struct {
	openfiles.Listing
	// Clients has one entry for each process.
	Clients []Client
	// Engines is the percentage of time that each class of engine was busy.
	Engines map[string]float64
	// Load is that of the busiest class. It is unknown unless some client could be measured.
	Load devices.Reading[float64]
	// Pending says that there are counters, which the next reading will turn into rates.
	Pending bool
}

// Client is a process on a card.
type Client struct {
	devices.Process
	// Worked says that it has used an engine at some time.
	Worked bool
}

// Meter follows the clients of one card from reading to reading. It serves one goroutine.
type Meter struct {
	// Address is the card's.
	Address string
	// Only is the render node to keep to, for a partition of a card.
	Only string
	// SharedMemory counts the host memory that clients use as the card's.
	SharedMemory bool

	owners    map[string]string // the PCI address behind each node, or "" if sysfs does not say
	at        time.Time
	processes procinfo.Table
	before    map[string]client
	rates     map[string]map[string]float64 // by client and engine
}

// Read returns the usage since the last call. Reading a client may wake the card.
func (m *Meter) Read() Usage {
	usage := Usage{Listing: openfiles.List(), Engines: map[string]float64{}}
	clients := m.clients(usage.Files)
	m.measure(clients)
	for len(clients) > 0 {
		n := 1
		for n < len(clients) && clients[n].pid == clients[0].pid {
			n++
		}
		usage.Clients = append(usage.Clients, m.sum(clients[:n], &usage))
		clients = clients[n:]
	}
	return usage
}

// clients reads each client once. They come in the order of their users' PIDs.
func (m *Meter) clients(files []openfiles.File) []client {
	var clients []client
	holders := map[string][]int{}
	for _, file := range files {
		dir, node := path.Split(file.Path)
		if dir != "/dev/dri/" || m.Only != "" && node != m.Only {
			continue
		}
		// Another card's descriptors stay unread, since that card may be asleep.
		owner := m.owner(node)
		if owner != m.Address && owner != "" {
			continue
		}
		fields := sysfs.Proc(strconv.Itoa(file.PID), "fdinfo").Pairs(file.FD, ":")
		if cmp.Or(fields["drm-pdev"], fields["pdev"]) != m.Address && owner == "" && m.Only == "" {
			continue
		}
		c := parseClient(fields)
		c.pid, c.display = file.PID, strings.HasPrefix(node, "card")
		if c.id == "" || holders[c.id] == nil {
			clients = append(clients, c)
		}
		holders[c.id] = append(holders[c.id], file.PID)
	}
	for i, c := range clients {
		if c.id != "" {
			clients[i].pid = m.user(slices.Compact(holders[c.id]))
		}
	}
	slices.SortStableFunc(clients, func(a, b client) int { return cmp.Compare(a.pid, b.pid) })
	return clients
}

func (m *Meter) owner(node string) string {
	address, known := m.owners[node]
	if !known {
		class := sysfs.Sys("class/drm")
		for _, dir := range append(class.Glob("card*/device/drm/"+node), class.Sub(node, "device/drm", node)) {
			if device, ok := pci.Read(dir.Sub("../..")); ok {
				address = device.Address
			}
		}
		if m.owners == nil {
			m.owners = map[string]string{}
		}
		m.owners[node] = address
	}
	return address
}

// measure works out each client's share of each engine, unless the last reading is too recent.
func (m *Meter) measure(clients []client) {
	now := time.Now()
	elapsed := now.Sub(m.at)
	if elapsed < fill.MinWindow {
		return
	}
	after, rates := map[string]client{}, map[string]map[string]float64{}
	for _, c := range clients {
		if c.id == "" || c.shares != nil { // a kernel or driver that keeps no counters
			continue
		}
		after[c.id] = c
		if before, seen := m.before[c.id]; seen {
			rates[c.id] = shares(before, c, elapsed)
		}
	}
	m.at = now
	m.before = after
	m.rates = rates
}

// shares also raises a counter in after that has gone down, which the kernel allows, to its old value.
func shares(before, after client, elapsed time.Duration) map[string]float64 {
	shares := map[string]float64{}
	for name, e := range after.engines {
		old := before.engines[name] // amdgpu lists an engine only once it has been used
		e.busy = max(e.busy, old.busy)
		after.engines[name] = e
		window := float64(elapsed)
		if e.total > 0 {
			if old.total == 0 || e.total <= old.total {
				continue
			}
			window = float64(e.total - old.total)
		}
		shares[name] = float64(e.busy-old.busy) / window / float64(e.capacity)
	}
	if len(shares) == 0 && len(after.engines) > 0 {
		return nil
	}
	return shares
}

// sum joins one process's clients, and adds their shares to the card's.
func (m *Meter) sum(clients []client, usage *Usage) Client {
	p := devices.Process{PID: clients[0].pid}
	var computed, drawn uint64
	display := false
	own := map[string]float64{}
	for _, c := range clients {
		p.MemoryBytes = c.memory(p.MemoryBytes, m.SharedMemory)
		moreComputed, moreDrawn := c.work()
		computed, drawn = computed+moreComputed, drawn+moreDrawn
		display = display || c.display
		shares, measured := m.rates[c.id]
		if c.shares != nil {
			shares, measured = c.shares, true
		}
		usage.Pending = usage.Pending || !measured && c.id != "" && len(m.rates) == 0
		if shares == nil {
			continue
		}
		p.UtilizationPercent = devices.Known(p.UtilizationPercent.Or(0))
		usage.Load = devices.Known(usage.Load.Or(0))
		for name, share := range shares {
			own[name] += share
			usage.Engines[name] = min(usage.Engines[name]+100*share, 100)
			p.UtilizationPercent = devices.Known(max(p.UtilizationPercent.Or(0), fill.PercentOf(own[name])))
			usage.Load = devices.Known(max(usage.Load.Or(0), usage.Engines[name]))
		}
	}
	p.Graphics = drawn > computed || display && computed == 0
	return Client{p, computed+drawn > 0}
}

// Fill puts the load of each class of engine into s, and says whether a second sample would help.
func (u Usage) Fill(s *devices.Sample) {
	s.NeedsSecond = s.NeedsSecond || u.Pending
	s.Processes = u.Processes(s)
	for name, percent := range u.Engines {
		fill.Extra(s, "engine_"+strings.ReplaceAll(name, "-", "_")+"_percent", devices.Known(percent))
	}
}
