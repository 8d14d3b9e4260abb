package procgroup

import (
	"slices"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
)

const (
	deepest = 64
	// maxProcesses is how many processes are measured for one group. A larger tree is marked as partial.
	maxProcesses = 4096
)

// Tree is one group with all its processes.
type Tree struct {
	Members []Member
	// Processes has each parent before its children. It lacks the members that /proc does not show.
	Processes []Process
	// Cut says that there were more than maxProcesses.
	Cut bool
	// Cores is how many it may use, and MemoryLimit its bytes. Zero means that none is known.
	Cores       float64
	MemoryLimit uint64
}

// Watcher measures groups from one reading to the next. The zero value is ready.
// It is not safe for concurrent use.
type Watcher struct {
	table  procinfo.Table
	family procinfo.Family
	meters map[int]*meter
	buffer []byte
	round  uint64
}

type lookupFunc = func(pid int) (procinfo.Process, bool)

// Scan looks for new workers. It costs more than [Watcher.Read], so it may be called less often.
func (w *Watcher) Scan() { _ = w.family.Scan() } // without /proc there are none

// Close closes the files that are kept open.
func (w *Watcher) Close() { w.table.Close() }

// Read divides the members into groups and measures each. Holders maps a hold's id to its process.
func (w *Watcher) Read(members []Member, holders map[string]int, now time.Time) []Tree {
	if w.meters == nil {
		w.meters, w.buffer = map[int]*meter{}, make([]byte, 0, 4096)
	}
	w.round++
	var trees []Tree
	w.table.Refresh(func(lookup lookupFunc) {
		isMember := w.relate(members, lookup)
		for _, group := range Group(members) {
			tree := Tree{Members: group}
			for _, root := range w.roots(group, holders, isMember) {
				w.walk(&tree, root, isMember, lookup)
			}
			trees = append(trees, tree)
		}
	})
	w.forgetEnded()
	for i := range trees {
		for j := range trees[i].Processes {
			w.measure(&trees[i].Processes[j], now)
		}
		w.readLimits(&trees[i], now)
	}
	return trees
}

// relate adds what /proc knows of the members' ancestors, and returns the members that it shows.
func (w *Watcher) relate(members []Member, lookup lookupFunc) map[int]bool {
	isMember := make(map[int]bool, len(members))
	for _, m := range members {
		// Inside a container, the driver's PID may be another process's.
		if m.Birth != 0 {
			p, found := lookup(m.PID)
			isMember[m.PID] = found && p.Birth == m.Birth
		}
	}
	for i := range members {
		if m := &members[i]; isMember[m.PID] {
			if parent, found := lookup(m.Parent); found {
				m.ParentName = parent.Program()
			}
			m.Above = w.ancestor(m.PID, func(pid int) bool { return isMember[pid] })
		}
	}
	return isMember
}

func (w *Watcher) ancestor(pid int, matches func(int) bool) int {
	for above := range w.family.Ancestors(pid) {
		if matches(above) {
			return above
		}
	}
	return 0
}

// roots returns the tops of a group's trees: its hold's process, else its launcher, else each rank.
func (w *Watcher) roots(group []Member, holders map[string]int, isMember map[int]bool) []int {
	var roots []int
	siblings := map[int]int{}
	for _, m := range group {
		siblings[m.Parent]++
	}
	for _, m := range group {
		if !isMember[m.PID] {
			continue
		}
		root, holder := m.PID, holders[m.Hold]
		if holder > 1 && w.ancestor(m.PID, func(pid int) bool { return pid == holder }) != 0 {
			root = w.topBelow(holder, m.PID)
		} else if siblings[m.Parent] > 1 && m.hasLauncher() {
			root = m.Parent
		}
		roots = append(roots, root)
	}
	return slices.Compact(roots)
}

// topBelow returns the top of pid's group, given the process of its hold. For a submitted job that is
// one of devtop's helpers, which is no part of the job.
func (w *Watcher) topBelow(holder, pid int) int {
	isHelper := func(pid int) bool {
		return slices.Contains([]self.Role{self.Supervisor, self.Runner}, self.Role(procinfo.Title(pid)))
	}
	if !isHelper(holder) {
		return holder
	}
	for above := range w.family.Ancestors(pid) {
		if isHelper(above) {
			break
		}
		pid = above
	}
	return pid
}

// walk adds pid and all below it. It stops at the ranks of other groups.
func (w *Watcher) walk(tree *Tree, root int, isMember map[int]bool, lookup lookupFunc) {
	ranks := map[int]int{}
	w.family.Walk([]int{root}, func(pid int) bool {
		found, visible := lookup(pid)
		if !visible || pid != root && found.Parent != w.family.Kin[pid].Parent {
			delete(w.family.Kin, pid)
			return false
		}
		if ranks[pid] = ranks[found.Parent]; isMember[pid] {
			if ranks[pid] = pid; !slices.ContainsFunc(tree.Members, func(m Member) bool { return m.PID == pid }) {
				return false
			}
		}
		m := w.meters[pid]
		switch {
		case len(tree.Processes) >= maxProcesses:
			tree.Cut = true
			return false
		case m == nil || m.birth != found.Birth:
			m = &meter{birth: found.Birth}
			w.meters[pid] = m
		case m.round == w.round:
			return false
		}
		m.round, m.parent = w.round, found.Parent
		tree.Processes = append(tree.Processes, Process{Process: found, PID: pid, Rank: ranks[pid]})
		return true
	})
}

// forgetEnded also keeps a worker's reads from counting twice: when it ends, the kernel adds them to its parent's.
func (w *Watcher) forgetEnded() {
	for pid, m := range w.meters {
		if m.round == w.round {
			continue
		}
		parent := w.meters[m.parent]
		for depth := 0; parent != nil && parent.round != w.round && depth < deepest; depth++ {
			parent = w.meters[parent.parent]
		}
		if parent != nil {
			parent.bytesRead += m.bytesRead
		}
		defer delete(w.meters, pid) // its children may still have to find their way up
	}
}
