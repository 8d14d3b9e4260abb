package sysfs

import (
	"slices"
	"strconv"
	"strings"
)

const maxCPUs = 8192 // the most that Linux can be built for

// ParseCPUs returns, in ascending order, the CPUs in any of the kernel's lists, such as 0-31,64-95.
// It skips what it cannot read.
func ParseCPUs(lists ...string) (cpus []int) {
	var listed [maxCPUs]bool
	for part := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.Atoi(first)
		high, highErr := strconv.Atoi(last)
		for cpu := low; lowErr == nil && highErr == nil && cpu <= min(high, maxCPUs-1); cpu++ {
			if !listed[cpu] {
				listed[cpu], cpus = true, append(cpus, cpu)
			}
		}
	}
	slices.Sort(cpus)
	return cpus
}
