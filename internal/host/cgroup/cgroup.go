// Package cgroup reads the CPU and memory limits of this process's control group, v1 or v2.
package cgroup

import (
	"path"
	"slices"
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

	usageDir  sysfs.Dir
	usageFile string
}

// Read returns the limits in force.
func Read() Limits { return ReadOf("self") }

// ReadOf returns the limits of the process with that directory in /proc.
func ReadOf(process string) Limits {
	var l Limits
	for line := range strings.SplitSeq(sysfs.Proc(process).Text("cgroup"), "\n") {
		fields := strings.SplitN(line, ":", 3)
		if len(fields) < 3 {
			continue
		}
		controllers := strings.Split(fields[1], ",")
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			dir := sysfs.Sys("fs/cgroup", fields[1], group)
			switch {
			case fields[1] == "":
				quota, period, _ := strings.Cut(dir.Text("cpu.max"), " ")
				l.limitCPU(quota, period)
				l.limitMemory(dir, "memory.max", "memory.current")
			case slices.Contains(controllers, "cpu"):
				l.limitCPU(dir.Text("cpu.cfs_quota_us"), dir.Text("cpu.cfs_period_us"))
			case slices.Contains(controllers, "memory"):
				l.limitMemory(dir, "memory.limit_in_bytes", "memory.usage_in_bytes")
			}
			if group == "/" {
				break
			}
		}
	}
	return l
}

// MemoryUsed returns the present usage of the group that sets the memory limit.
func (l Limits) MemoryUsed() (uint64, bool) {
	if l.MemoryBytes == 0 {
		return 0, false
	}
	return l.usageDir.Uint(l.usageFile)
}

func (l *Limits) limitCPU(quotaText, periodText string) {
	quota, _ := strconv.ParseUint(quotaText, 10, 64) // "max" and -1 read as no quota
	period, _ := strconv.ParseUint(periodText, 10, 64)
	if cpus := float64(quota) / float64(period); quota > 0 && period > 0 && (l.CPUs == 0 || cpus < l.CPUs) {
		l.CPUs = cpus
	}
}

func (l *Limits) limitMemory(dir sysfs.Dir, limitFile, usageFile string) {
	if limit, ok := dir.Uint(limitFile); ok && limit < unlimitedFrom && (l.MemoryBytes == 0 || limit < l.MemoryBytes) {
		l.MemoryBytes, l.usageDir, l.usageFile = limit, dir, usageFile
	}
}
