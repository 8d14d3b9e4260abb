package procinfo

import (
	"iter"
	"maps"
	"slices"
)

// deepest bounds a walk upwards, since PIDs that were used again can form a loop.
const deepest = 256

// Kin is a process's place among the others. It is zero for one that cannot be read.
type Kin struct {
	Parent int
	Birth  uint64
}

// Family knows every process's place. It reads a process only once, so that scanning again costs
// little more than listing /proc. The zero value is ready.
type Family struct {
	// Kin holds, by PID, where each process was when it was first seen. One that is deleted from it
	// is read again by the next scan.
	Kin map[int]Kin

	children map[int][]int
	reader   reader
}

// ReadFamily returns the processes of this system, whatever HOST_PROC says.
func ReadFamily() (*Family, error) {
	f := &Family{Kin: map[int]Kin{}, reader: localReader()}
	return f, f.Scan()
}

// Scan learns of the processes that have started or ended.
func (f *Family) Scan() error {
	if f.Kin == nil {
		f.Kin, f.reader = map[int]Kin{}, newReader()
	}
	pids, err := f.reader.pids()
	before := len(f.Kin)
	for _, pid := range pids {
		if _, known := f.Kin[pid]; !known {
			f.Kin[pid] = f.reader.kin(pid)
		}
	}
	if len(f.Kin) == before && len(pids) == before {
		return err
	}
	slices.Sort(pids)
	maps.DeleteFunc(f.Kin, func(pid int, _ Kin) bool { _, alive := slices.BinarySearch(pids, pid); return !alive })
	f.children = map[int][]int{}
	for _, pid := range pids {
		parent := f.Kin[pid].Parent
		f.children[parent] = append(f.children[parent], pid)
	}
	return err
}

// Walk visits each root and all below it once, parents first. It passes over what lies below a
// process for which visit returns false.
func (f *Family) Walk(roots []int, visit func(pid int) bool) {
	seen := map[int]bool{}
	for next := slices.Clone(roots); len(next) > 0; next = next[1:] {
		if pid := next[0]; !seen[pid] {
			if seen[pid] = true; visit(pid) {
				next = append(next, f.children[pid]...)
			}
		}
	}
}

// Ancestors yields the processes that were above pid, the nearest first.
func (f *Family) Ancestors(pid int) iter.Seq[int] {
	return climb(pid, func(pid int) Kin { return f.Kin[pid] })
}

// Ancestors yields the processes that are now above pid, the nearest first.
func Ancestors(pid int) iter.Seq[int] { return climb(pid, KinOf) }

func climb(pid int, kinOf func(int) Kin) iter.Seq[int] {
	return func(yield func(int) bool) {
		for range deepest {
			if pid = kinOf(pid).Parent; pid == 0 || !yield(pid) {
				return
			}
		}
	}
}

// KinOf returns where a process of this system is now.
func KinOf(pid int) Kin { return localReader().kin(pid) }

func (r reader) kin(pid int) Kin {
	p, _ := r.brief(pid)
	return Kin{p.Parent, p.Birth}
}

// IsBelow reports whether a process descends from top.
func IsBelow(pid, top int) bool { return slices.Contains(slices.Collect(Ancestors(pid)), top) }

// Relatives returns a test for the processes above or below pid, which includes those that start later.
func Relatives(pid int) func(other int) bool {
	return func(other int) bool { return IsBelow(other, pid) || IsBelow(pid, other) }
}
