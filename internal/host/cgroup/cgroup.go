// Package cgroup reads the CPU and memory limits of this process's control group, v1 or v2.
package cgroup

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// unlimitedFrom is where v1's "no limit", the largest multiple of the page size, begins.
const unlimitedFrom = 1 << 62

// Limits are the tightest limits among the group and its ancestors. Zero means none.
type Limits struct {
	CPUs        float64
	MemoryBytes uint64

	usageDir sysfs.Dir
	files    memoryFiles
}

// memoryFiles names the limit, the usage, and the line of memory.stat for cache that is dropped first.
type memoryFiles struct{ limit, usage, idleCache string }

var (
	memoryV1 = memoryFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}
	memoryV2 = memoryFiles{"memory.max", "memory.current", "inactive_file"}
)

// Read returns the limits in force.
func Read() Limits { return ReadOf("self") }

// ReadOf returns the limits of the process with that directory in /proc.
func ReadOf(process string) Limits {
	var l Limits
	for line := range strings.SplitSeq(sysfs.Proc(process).Fact("cgroup"), "\n") {
		fields := strings.SplitN(line, ":", 3)
		if len(fields) < 3 {
			continue
		}
		for controller := range strings.SplitSeq(fields[1], ",") {
			if controller == "" || controller == "cpu" || controller == "memory" {
				l.apply(controller, lineage(controller, fields[1], fields[2]))
			}
		}
	}
	return l
}

// apply takes in one controller's limits, from a group up to the top. In v2 the controller is "".
func (l *Limits) apply(controller string, groups []sysfs.Dir) {
	for i, dir := range groups {
		switch {
		case controller == "":
			quota, period, _ := strings.Cut(dir.Fact("cpu.max"), " ")
			l.limitCPU(quota, period)
			l.limitMemory(dir, memoryV2, dir.Fact(memoryV2.limit))
		case controller == "cpu":
			l.limitCPU(dir.Fact("cpu.cfs_quota_us"), dir.Fact("cpu.cfs_period_us"))
		case i == 0 || dir.Fact("memory.use_hierarchy") != "0":
			l.limitMemory(dir, memoryV1, dir.Fact(memoryV1.limit))
			if i == len(groups)-1 { // in a container, the ancestors above are out of sight
				l.limitMemory(dir, memoryV1, statistic(dir, "hierarchical_memory_limit"))
			}
		}
	}
}

// MemoryUsed returns the present usage of the group that sets the memory limit. As in docker
// stats, it leaves out inactive file cache, with which any job that reads data fills its limit.
func (l Limits) MemoryUsed() (uint64, bool) {
	if l.MemoryBytes == 0 {
		return 0, false
	}
	used, err := strconv.ParseUint(l.usageDir.Fact(l.files.usage), 10, 64)
	cache, _ := strconv.ParseUint(statistic(l.usageDir, l.files.idleCache), 10, 64)
	return used - min(used, cache), err == nil
}

func (l *Limits) limitCPU(quotaText, periodText string) {
	quota, _ := strconv.ParseUint(quotaText, 10, 64) // "max" and -1 read as no quota
	period, _ := strconv.ParseUint(periodText, 10, 64)
	if cpus := float64(quota) / float64(period); quota > 0 && period > 0 && (l.CPUs == 0 || cpus < l.CPUs) {
		l.CPUs = cpus
	}
}

// limitMemory gives a tie to the ancestor, whose usage includes the group's siblings.
func (l *Limits) limitMemory(dir sysfs.Dir, files memoryFiles, limitText string) {
	if limit, err := strconv.ParseUint(limitText, 10, 64); err == nil && limit < unlimitedFrom && (l.MemoryBytes == 0 || limit <= l.MemoryBytes) {
		l.MemoryBytes = limit
		l.usageDir = dir
		l.files = files
	}
}

// statistic returns one figure of memory.stat, or "".
func statistic(dir sysfs.Dir, name string) string {
	return sysfs.ParsePairs(dir.Fact("memory.stat"), " ")[name]
}
