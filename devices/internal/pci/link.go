package pci

import (
	"path/filepath"
	"strings"

	"github.com/devtop/devtop/devices"
)

// Link describes the path between two devices from their places in the bus's tree.
func Link(a, b Device) devices.Link {
	from, to := a.route(), b.route()
	shared := 0
	for shared < min(len(from), len(to)) && from[shared] == to[shared] {
		shared++
	}
	// A route is the host bridge, a root port, two ports for each switch, and the device.
	switch {
	case shared > 2 && max(len(from), len(to)) <= shared+2:
		return devices.Link{Via: "one PCIe switch", Distance: 10}
	case shared > 2:
		return devices.Link{Via: "several PCIe switches", Distance: 20}
	case shared > 0:
		return devices.Link{Via: "one host bridge", Distance: 30}
	case a.numaNode() == b.numaNode():
		return devices.Link{Via: "one NUMA node", Distance: 40}
	}
	return devices.Link{Via: "across NUMA nodes", Distance: 50}
}

func (d Device) route() []string {
	path, _ := filepath.EvalSymlinks(string(d.Dir)) // a device that is gone has no route
	_, below, found := strings.Cut(path, "/devices/pci")
	if !found {
		return nil
	}
	return strings.Split(below, "/")
}
