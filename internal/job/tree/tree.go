// Package tree finds and ends the processes of a job.
package tree

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
)

// Tree is a job's processes: the root, those that have the mark, and all their descendants.
// The calling process is never one of them, so a supervisor can give itself as the root.
type Tree struct {
	Root Process
	// Mark, if set, is a NAME=value that only this job has in its environment. It finds the
	// processes that have left their parent, as daemons do.
	Mark string
}

// member is a running process of a tree.
type member struct {
	Process
	parent int
}

// Members returns the running processes of the tree, parents first. Without /proc it finds none.
func (t Tree) Members() []Process {
	members, _ := t.members(map[int]uint64{})
	return processesOf(members)
}

// PIDs returns those of the members.
func (t Tree) PIDs() (pids []int) {
	for _, p := range t.Members() {
		pids = append(pids, p.PID)
	}
	return pids
}

func processesOf(members []member) (processes []Process) {
	for _, m := range members {
		processes = append(processes, m.Process)
	}
	return processes
}

// members adds what it finds to known, which holds births by PID, so that a process stays a
// member when its parent ends.
func (t Tree) members(known map[int]uint64) ([]member, error) {
	if !t.Root.visible() {
		return nil, fmt.Errorf("process %d: %w", t.Root.PID, errElsewhere)
	}
	family, err := procinfo.ReadFamily()
	if err != nil {
		return nil, err
	}
	known[t.Root.PID] = t.Root.Birth
	isMember := func(pid int) bool {
		kin, found := family.Kin[pid]
		birth, seen := known[pid]
		return found && (seen && birth == kin.Birth || t.Mark != "" && kin.Birth >= t.Root.Birth && procinfo.StartedWith(pid, t.Mark))
	}
	var tops []int
	for pid, kin := range family.Kin {
		if isMember(pid) && !isMember(kin.Parent) {
			tops = append(tops, pid)
		}
	}
	var running []member
	family.Walk(tops, func(pid int) bool {
		if pid != t.Root.PID && IsHelper(pid) {
			return false
		}
		known[pid] = family.Kin[pid].Birth
		if p := Local(pid, family.Kin[pid].Birth); pid != os.Getpid() && p.Running() {
			running = append(running, member{p, family.Kin[pid].Parent})
		}
		return true
	})
	return running, nil
}

// IsHelper is true for devtop's own processes. A job may start them, but they serve other jobs too.
func IsHelper(pid int) bool {
	return slices.Contains([]self.Role{self.Runner, self.Supervisor, self.Leases, self.Starter}, self.Role(procinfo.Title(pid)))
}

// Helpers returns this user's helper processes of a role whose first argument is the one given.
func Helpers(role self.Role, argument string) (found []Process) {
	family, _ := procinfo.ReadFamily() // without it, none can be signalled either
	for pid, kin := range family.Kin {
		if self.Role(procinfo.Title(pid)) != role {
			continue
		}
		if p, _ := procinfo.Find(pid); p.UID == os.Geteuid() && strings.HasPrefix(p.Command+" ", string(role)+" "+argument+" ") {
			found = append(found, Local(pid, kin.Birth))
		}
	}
	return found
}
