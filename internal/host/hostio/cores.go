package hostio

import (
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// CoreGroup is the cores of a NUMA node or socket, as positions among the CPUs that are online.
type CoreGroup struct {
	Name  string
	Cores []int
}

// CoreGroups returns the NUMA nodes that have cores, else the sockets, else nothing if there is only one.
func CoreGroups() []CoreGroup {
	system := sysfs.Sys("devices/system")
	online := sysfs.ParseCPUs(system.Text("cpu/online"))
	var groups []CoreGroup
	add := func(name, list string) (cpus []int) {
		group := CoreGroup{Name: name}
		cpus = sysfs.ParseCPUs(list)
		for _, cpu := range cpus {
			if position, found := slices.BinarySearch(online, cpu); found {
				group.Cores = append(group.Cores, position)
			}
		}
		if len(group.Cores) > 0 {
			groups = append(groups, group)
		}
		return cpus
	}
	for _, node := range system.Glob("node/node[0-9]*") {
		add("node "+strings.TrimPrefix(node.Name(), "node"), node.Text("cpulist"))
	}
	if len(groups) > 1 {
		return groups
	}
	groups = nil
	var placed []int
	for _, cpu := range online {
		if !slices.Contains(placed, cpu) {
			topology := system.Sub("cpu", "cpu"+strconv.Itoa(cpu), "topology")
			placed = append(placed, add("socket "+topology.Text("physical_package_id"), topology.Text("core_siblings_list"))...)
		}
	}
	if len(groups) > 1 {
		return groups
	}
	return nil
}
