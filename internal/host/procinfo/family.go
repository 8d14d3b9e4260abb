package procinfo

import (
	"iter"
	"slices"
	"strings"
)

// deepest bounds a walk upwards, since PIDs that were used again can form a loop.
const deepest = 256

// Kin is a process's place among the others.
type Kin struct {
	Parent int
	Birth  uint64
}

// Ancestors yields the processes above pid, the nearest first.
func Ancestors(pid int, parent func(int) int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for range deepest {
			if pid = parent(pid); pid == 0 || !yield(pid) {
				return
			}
		}
	}
}

// Walk visits each root and all below it once, parents first. It passes over what lies below a
// process for which visit returns false.
func Walk(roots []int, children func(int) []int, visit func(pid int) bool) {
	seen := map[int]bool{}
	for next := slices.Clone(roots); len(next) > 0; next = next[1:] {
		if pid := next[0]; !seen[pid] {
			if seen[pid] = true; visit(pid) {
				next = append(next, children(pid)...)
			}
		}
	}
}

// Relatives returns a test for the processes that are now above or below pid.
func Relatives(pid int) func(other int) bool {
	family, _ := Family() // without it, nothing is related
	parent := func(pid int) int { return family[pid].Parent }
	above := slices.Collect(Ancestors(pid, parent))
	return func(other int) bool {
		return slices.Contains(above, other) || slices.Contains(slices.Collect(Ancestors(other, parent)), pid)
	}
}

// StartedWith reports whether a process was started with the variable, given as NAME=value.
// Other users' processes yield false without privileges.
func StartedWith(pid int, variable string) bool {
	return strings.Contains(environment(pid), "\x00"+variable+"\x00")
}

// Getenv returns the value that a variable had when a process started.
func Getenv(pid int, name string) string {
	_, rest, _ := strings.Cut(environment(pid), "\x00"+name+"=")
	value, _, _ := strings.Cut(rest, "\x00")
	return value
}
