package procinfo

// Lineage knows every process's parent and children. Unlike [Family] it reads a process only
// once, so that scanning again costs little more than listing /proc. The zero value is ready.
type Lineage struct {
	known    map[int]lineageEntry
	children map[int][]int
	reader   reader
	scans    uint64
}

type lineageEntry struct {
	parent int
	scan   uint64
}

// Scan learns of the processes that have started or ended.
func (l *Lineage) Scan() {
	if l.known == nil {
		l.known, l.reader = map[int]lineageEntry{}, newReader()
	}
	pids, _ := PIDs() // without /proc there are none
	l.scans++
	changed := false
	for _, pid := range pids {
		entry, known := l.known[pid]
		if !known {
			p, _ := l.reader.stat(pid, false) // one that cannot be read has no parent
			entry.parent, changed = p.Parent, true
		}
		l.known[pid] = lineageEntry{entry.parent, l.scans}
	}
	if !changed && len(pids) == len(l.known) {
		return
	}
	for pid, entry := range l.known {
		if entry.scan != l.scans {
			delete(l.known, pid)
		}
	}
	l.children = map[int][]int{}
	for _, pid := range pids {
		parent := l.known[pid].parent
		l.children[parent] = append(l.children[parent], pid)
	}
}

// Parent returns a process's parent when it was first seen, or 0.
func (l *Lineage) Parent(pid int) int { return l.known[pid].parent }

// Children returns those whose parent is pid, or once was. The caller must not change the list.
func (l *Lineage) Children(pid int) []int { return l.children[pid] }

// Forget makes the next scan read a process again, as when it has another parent.
func (l *Lineage) Forget(pid int) { delete(l.known, pid) }
