// Package hostio reads what Linux counts of disks, networks and file systems.
// Elsewhere it finds only the space on the root file system.
package hostio

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// Counter is what has gone through a disk, mount, interface or port since it appeared.
type Counter struct {
	Name    string
	In, Out uint64 // bytes
	Busy    time.Duration
}

func read(path string, limit int) string {
	return string(sysfs.Read(string(sysfs.Proc(path)), make([]byte, 0, 2048), limit))
}

func whole(field string) uint64 {
	n, _ := strconv.ParseUint(field, 10, 64) // the kernel prints only digits here
	return n
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// Disks returns the whole disks that have ever been used, with RAID and mapped devices.
func Disks() (disks []Counter) {
	const name, sectorsRead, sectorsWritten, busyMilliseconds, sectorBytes = 2, 5, 9, 12, 512
	disk := ""
	for line := range strings.Lines(read("diskstats", 4<<20)) {
		f := strings.Fields(line)
		if len(f) <= busyMilliseconds || hasPrefix(f[name], "loop", "ram", "zram") || isPartition(f[name], disk) {
			continue
		}
		disk = f[name]
		c := Counter{disk, whole(f[sectorsRead]) * sectorBytes, whole(f[sectorsWritten]) * sectorBytes, time.Duration(whole(f[busyMilliseconds])) * time.Millisecond}
		if c.In+c.Out > 0 {
			disks = append(disks, c)
		}
	}
	return disks
}

// isPartition follows the kernel's naming: sda1, but nvme0n1p1 where the disk's name ends in a digit.
func isPartition(name, disk string) bool {
	const digits = "0123456789"
	if strings.TrimRight(disk, digits) != disk {
		disk += "p"
	}
	return disk != "" && name != disk && strings.TrimRight(name, digits) == disk
}

// Interfaces returns the network interfaces that have ever been used, with loopback last.
// It leaves out containers' ends and bridges, whose traffic a real interface counts too.
func Interfaces() (interfaces []Counter) {
	const received, sent = 0, 8
	var loopback []Counter
	for line := range strings.Lines(read("net/dev", 4<<20)) {
		name, numbers, _ := strings.Cut(strings.TrimSpace(line), ":")
		if hasPrefix(name, "veth", "docker", "br-", "virbr", "vnet", "cali", "cni", "flannel", "lxc", "cilium", "podman") {
			continue
		}
		f := strings.Fields(numbers)
		if len(f) <= sent {
			continue
		}
		if c := (Counter{Name: name, In: whole(f[received]), Out: whole(f[sent])}); name == "lo" {
			loopback = append(loopback, c)
		} else if c.In+c.Out > 0 {
			interfaces = append(interfaces, c)
		}
	}
	return append(interfaces, loopback...)
}

// InfiniBand returns the active ports. Their RDMA traffic passes no network interface.
// Reading one asks the adapter's firmware, which takes milliseconds.
func InfiniBand() (ports []Counter) {
	const wordBytes = 4
	for _, adapter := range sysfs.Sys("class/infiniband").Glob("*") {
		for _, port := range adapter.Glob("ports/*") {
			if strings.Contains(port.Text("state"), "DOWN") {
				continue
			}
			in, hasIn := port.Uint("counters/port_rcv_data")
			out, hasOut := port.Uint("counters/port_xmit_data")
			if hasIn && hasOut {
				ports = append(ports, Counter{Name: adapter.Name() + "/" + port.Name(), In: in * wordBytes, Out: out * wordBytes})
			}
		}
	}
	return ports
}

// NFS returns what each NFS export's server has sent and received, under its first mount point.
func NFS() (mounts []Counter) {
	const device, point, serverRead, serverWritten = 1, 4, 5, 6
	var exports []string
	path := ""
	for line := range strings.Lines(read("self/mountstats", 16<<20)) {
		if strings.HasPrefix(line, "device ") {
			path = ""
			if f := strings.Fields(line); strings.Contains(line, " fstype nfs") && len(f) > point && !slices.Contains(exports, f[device]) {
				path, exports = sysfs.Unescape(f[point]), append(exports, f[device])
			}
		} else if path != "" && strings.HasPrefix(line, "\tbytes:") {
			if f := strings.Fields(line); len(f) > serverWritten {
				mounts = append(mounts, Counter{Name: path, In: whole(f[serverRead]), Out: whole(f[serverWritten])})
			}
		}
	}
	return mounts
}

// Ticks returns the time of all cores since boot, and the part of it spent in iowait.
func Ticks() (all, iowait uint64) {
	const iowaitField, lastField = 5, 8 // guests' time, which follows, is also in the user's
	first, _, _ := strings.Cut(read("stat", 256), "\n")
	f := strings.Fields(first)
	if len(f) <= iowaitField {
		return 0, 0
	}
	for _, field := range f[1:min(len(f), lastField+1)] {
		all += whole(field)
	}
	return all, whole(f[iowaitField])
}

// Pressure returns the share of the last 10 s, as a percentage, in which some process waited for
// "cpu", "memory" or "io".
func Pressure(resource string) (float64, bool) {
	value, _, _ := strings.Cut(strings.TrimPrefix(read("pressure/"+resource, 64), "some avg10="), " ")
	percent, err := strconv.ParseFloat(value, 64)
	return percent, err == nil && percent >= 0 && percent <= 100
}
