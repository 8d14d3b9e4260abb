package pci

import (
	"path/filepath"
	"strings"

	"github.com/devtop/devtop/devices"
)

// Farthest is the distance between devices on different NUMA nodes.
const Farthest = 50

// Paths names the distances, which are numbered as NVML's topology levels are.
var Paths = map[int]string{
	0: "the same board", 10: "one PCIe switch", 20: "several PCIe switches", 30: "one host bridge", 40: "one NUMA node", Farthest: "across NUMA nodes",
}

// Link describes the path between two devices from their places in the bus's tree.
func Link(a, b Device) devices.Link {
	from, to := a.route(), b.route()
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	// A route is the host bridge, a root port, two ports for each switch, and the device.
	distance := Farthest
	switch {
	case shared > 2 && max(len(from), len(to)) <= shared+2:
		distance = 10
	case shared > 2:
		distance = 20
	case shared > 0:
		distance = 30
	case a.numaNode() == b.numaNode():
		distance = 40
	}
	return devices.Link{Via: Paths[distance], Distance: distance}
}

func (d Device) route() []string {
	path, _ := filepath.EvalSymlinks(string(d.Dir)) // a device that is gone has no route
	_, below, found := strings.Cut(path, "/devices/pci")
	if !found {
		return nil
	}
	return strings.Split(below, "/")
}
