package amd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
	"github.com/devtop/devtop/internal/naming/mask"
)

const lanesPerComputeUnit = 64

// gpu is one row: a card, or a partition of one.
type gpu struct {
	index       int
	key         string
	card        drm.Card
	node        node
	partitioned bool
	hiddenBy    string // what keeps ROCm from it

	// hasFiles is false where sysfs shows a node but not its card.
	hasFiles bool
	apu      bool
	total    devices.Reading[uint64] // as last seen awake, else as KFD has it
	sensors  *fill.Sensors
	meter    drm.Meter
	metrics  metricsTable // the last one read

	errorCounts map[string]string
	errorsRead  time.Time
}

// arrange numbers the nodes as KFD does, and after them any cards that it does not drive.
func arrange(nodes []node, cards []drm.Card) []*gpu {
	var gpus []*gpu
	var hidden []int
	for index, n := range nodes {
		if !n.known() {
			hidden = append(hidden, index)
			continue
		}
		card, found := cardOf(n, cards)
		gpus = append(gpus, &gpu{index: index, node: n, card: card, hasFiles: found, hiddenBy: drm.HiddenBy(n.render())})
	}
	spare := slices.DeleteFunc(slices.Clone(cards), func(card drm.Card) bool {
		return slices.ContainsFunc(gpus, func(g *gpu) bool { return g.card.Address == card.Address })
	})
	reason := ""
	switch {
	case len(hidden) > 0:
		reason = "the device cgroup"
		// A hidden node does not name its card, but the kernel adds nodes and cards in one order.
		slices.SortStableFunc(spare, func(a, b drm.Card) int { return cmp.Compare(cardNumber(a), cardNumber(b)) })
	case len(nodes) > 0:
		reason = "ROCm, whose kernel driver does not support it"
	}
	for i, card := range spare {
		index := len(nodes) + i
		if len(spare) == len(hidden) {
			index = hidden[i]
		}
		gpus = append(gpus, &gpu{index: index, card: card, hasFiles: true, hiddenBy: reason})
	}
	slices.SortFunc(gpus, func(a, b *gpu) int { return cmp.Compare(a.index, b.index) })
	assignKeys(gpus)
	return gpus
}

func cardNumber(card drm.Card) int {
	number, _ := strconv.Atoi(card.Class.Name()[len("card"):])
	return number
}

// cardOf finds a node's card. If sysfs has none, it returns one that has only its identity.
func cardOf(n node, cards []drm.Card) (drm.Card, bool) {
	address, functionZero, _ := n.location()
	for _, matches := range []func(drm.Card) bool{
		func(c drm.Card) bool { return c.Render != "" && c.Render == n.render() },
		func(c drm.Card) bool { return c.Address == address }, // a virtual function is a card of its own
		func(c drm.Card) bool { return c.Address == functionZero },
	} {
		if i := slices.IndexFunc(cards, matches); i >= 0 {
			return cards[i], true
		}
	}
	dir := sysfs.Sys("bus/pci/devices", functionZero)
	device := pci.Device{Dir: dir, Address: functionZero, Vendor: pci.AMD, ID: uint16(n.number("device_id")), Driver: "amdgpu"}
	return drm.Card{Device: device}, dir.Has("")
}

// assignKeys uses only what can be read while a card sleeps. Partitions share their card's UUID,
// so all but the first go by the address that ROCm reports for them.
func assignKeys(gpus []*gpu) {
	for _, g := range gpus {
		g.key = cmp.Or(g.node.uuid(), g.card.Address)
		for _, other := range gpus {
			if other.card.Address == g.card.Address {
				g.partitioned = g.partitioned || other != g
			} else if other.node.uuid() == g.node.uuid() {
				g.key = g.card.Address
			}
		}
		if address, _, function := g.node.location(); function > 0 && address != g.card.Address {
			g.key, g.partitioned = address, true
		}
	}
	for i, g := range gpus { // old kernels give all partitions one location
		if slices.ContainsFunc(gpus[:i], func(other *gpu) bool { return other.key == g.key }) {
			g.key = g.card.Address + "/" + cmp.Or(g.node.render(), strconv.Itoa(g.index))
		}
	}
}

// describe readies g for sampling, and returns what is known without asking the card.
func (g *gpu) describe() devices.Info {
	g.sensors = fill.OpenSensors(g.card.Dir)
	// Only APUs have a northbridge voltage, or CPU cores in their node.
	g.apu = g.sensors.Has("in1_input") || g.node.number("cpu_cores_count") > 0
	g.total = g.node.memoryTotal()
	g.meter = drm.Meter{Address: g.card.Address, SharedMemory: g.apu}

	info := g.card.Info("AMD")
	info.ID, info.Key = fmt.Sprint("hip:", g.index), g.key
	info.ComputeCapability, info.SharedMemory = g.node.target(), g.apu
	info.NoLoadReading, info.NoMemoryReading = !g.card.Has("gpu_busy_percent"), !g.card.Has("mem_info_vram_used")
	if units := g.node.computeUnits(); units > 0 {
		info.Cores = devices.Known(int(units * lanesPerComputeUnit))
		fill.Property(&info, "compute_units", strconv.FormatUint(units, 10))
	}
	if !pci.Asleep(g.card.Dir) {
		info.Name = cmp.Or(g.card.Text("product_name"), info.Name)
		fill.Property(&info, "vbios", g.card.Text("vbios_version"))
		fill.Property(&info, "serial", g.card.Text("serial_number"))
	}
	if g.partitioned {
		_, _, number := g.node.location()
		g.meter.Only = g.node.render()
		info.NoMemoryReading = !g.node.dir.Has("mem_banks/0/used_memory") && !sysfs.Sys("class/kfd/kfd").Has("proc")
		fill.Property(&info, "partition", strconv.FormatUint(number, 10))
	}
	fill.Property(&info, "render_node", cmp.Or(g.node.render(), g.card.Render))
	fill.Property(&info, mask.PropertyROCmUUID, g.node.uuid())
	fill.Property(&info, mask.PropertyHiddenBy, g.hiddenBy)
	return info
}
