package sysfs

import (
	"math/bits"
	"strconv"
	"strings"
)

const maxCPUs = 8192 // the most that Linux can be built for

// CPUSet is some CPUs.
type CPUSet [maxCPUs / 64]uint64

// ParseCPUs returns the CPUs in any of the kernel's lists, such as 0-31,64-95. It skips what it cannot read.
func ParseCPUs(lists ...string) CPUSet {
	var set CPUSet
	for _, list := range lists {
		for part := range strings.SplitSeq(list, ",") {
			first, last, isRange := strings.Cut(part, "-")
			if !isRange {
				last = first
			}
			low, lowErr := strconv.Atoi(first)
			high, highErr := strconv.Atoi(last)
			for cpu := low; lowErr == nil && highErr == nil && cpu <= min(high, maxCPUs-1); cpu++ {
				set[cpu/64] |= 1 << (cpu % 64)
			}
		}
	}
	return set
}

// Len returns how many CPUs there are.
func (s CPUSet) Len() (n int) {
	for _, word := range &s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Overlaps reports whether a CPU is in both sets.
func (s CPUSet) Overlaps(other CPUSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// List returns the CPUs in ascending order.
func (s CPUSet) List() (cpus []int) {
	for i, word := range &s {
		for ; word != 0; word &= word - 1 {
			cpus = append(cpus, i*64+bits.TrailingZeros64(word))
		}
	}
	return cpus
}
