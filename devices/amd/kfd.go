package amd

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
)

const linkTypeXGMI = "11"

// node is a GPU, or a partition of one, as the compute driver (KFD) lists it. Reading a node never
// wakes its card. The zero value stands for a card that KFD does not drive.
type node struct {
	dir        sysfs.Dir
	properties map[string]string
	gpuID      string
}

// readNodes returns the GPU nodes in the order that ROCm numbers them.
func readNodes() []node {
	var nodes []node
	for _, dir := range sysfs.Sys("class/kfd/kfd/topology/nodes").Glob("[0-9]*") {
		n := node{dir: dir, properties: sysfs.ParsePairs(dir.Fact("properties"), " "), gpuID: dir.Fact("gpu_id")}
		if n.properties["simd_count"] != "0" && n.gpuID != "0" {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// known reports false for a node that the device cgroup hides. It still takes up a number.
func (n node) known() bool { return n.number("simd_count") > 0 }

func (n node) number(property string) uint64 {
	value, _ := strconv.ParseUint(n.properties[property], 10, 64)
	return value
}

// location returns the node's PCI address, in which a partition's number replaces the function.
func (n node) location() (address, functionZero string, function uint64) {
	domain, id := n.number("domain"), n.number("location_id")
	bus, slot := id>>8&0xff, id>>3&0x1f
	return pci.Address(domain, bus, slot, id&7), pci.Address(domain, bus, slot, 0), id & 7
}

func (n node) render() string {
	if minor := n.number("drm_render_minor"); minor > 0 {
		return fmt.Sprint("renderD", minor)
	}
	return ""
}

// uuid returns the name that ROCR_VISIBLE_DEVICES takes, or "".
func (n node) uuid() string {
	if id := n.number("unique_id"); id != 0 {
		return fmt.Sprintf("GPU-%016x", id)
	}
	return ""
}

// target returns the instruction set, such as gfx90a for 90010.
func (n node) target() string {
	if version := n.number("gfx_target_version"); version > 0 {
		return fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
	}
	return ""
}

func (n node) computeUnits() uint64 {
	if perUnit := n.number("simd_per_cu"); perUnit > 0 {
		return n.number("simd_count") / perUnit
	}
	return 0
}

func (n node) glob(pattern string) []sysfs.Dir {
	if n.dir == "" {
		return nil
	}
	return n.dir.Glob(pattern)
}

func (n node) memoryTotal() devices.Reading[uint64] {
	var total uint64
	for _, bank := range n.glob("mem_banks/*") {
		size, _ := strconv.ParseUint(bank.Pairs("properties", " ")["size_in_bytes"], 10, 64)
		total += size
	}
	return devices.KnownIf(total, total > 0)
}

func (n node) linksTo(other node) bool {
	for _, link := range n.glob("io_links/*") {
		if p := link.Pairs("properties", " "); p["type"] == linkTypeXGMI && p["node_to"] == other.dir.Name() {
			return true
		}
	}
	return false
}

// computeProcess is a process that has KFD open. Anyone can list these, by the host's PIDs.
type computeProcess struct {
	pid    int
	dir    sysfs.Dir
	queues map[string]bool // by GPU id
}

// computeProcesses lists them once for all GPUs in a refresh.
type computeProcesses struct {
	mutex  sync.Mutex
	at     time.Time
	list   []computeProcess
	listed bool
}

func (c *computeProcesses) read() (list []computeProcess, listed bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.at) >= fill.MinWindow {
		root := sysfs.Sys("class/kfd/kfd/proc")
		c.list, c.listed = nil, root.Has("")
		for _, dir := range root.Glob("[0-9]*") {
			p := computeProcess{dir: dir, queues: map[string]bool{}}
			p.pid, _ = strconv.Atoi(dir.Name())
			for _, queue := range dir.Glob("queues/*") {
				p.queues[queue.Text("gpuid")] = true
			}
			c.list = append(c.list, p)
		}
		c.at = time.Now()
	}
	return c.list, c.listed
}
