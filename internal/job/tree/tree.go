// Package tree ends a job with every process that it started.
package tree

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

const (
	// Grace is how long a job has between TERM and KILL.
	Grace = 10 * time.Second
	// RunnerTitle is the name of the runner of submitted jobs. A job may start it, but it is
	// never part of that job's tree.
	RunnerTitle = procinfo.RunnerTitle

	// A process in a driver call can outlast KILL for any length of time.
	killTimeout  = 5 * time.Second
	longestPause = 200 * time.Millisecond
)

// Tree is a job's processes: the root, those that have the mark, and all their descendants.
// The calling process is never signalled, so a job's parent can give itself as the root.
type Tree struct {
	Root Process
	// Mark, if set, is a NAME=value that only this job has in its environment. It finds the
	// processes that have left their parent, as daemons do.
	Mark string
}

// End sends TERM to the tree, and KILL to what is left after grace. It returns as soon as no
// process is left. The root may have ended already.
func (t Tree) End(grace time.Duration) error {
	if !t.Root.Visible() {
		return fmt.Errorf("process %d: %w", t.Root.PID, ErrElsewhere)
	}
	known := map[int]uint64{t.Root.PID: t.Root.Birth}
	killAt, warned := time.Now().Add(grace), false
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		left, err := t.members(known)
		if err != nil || len(left) == 0 {
			return err
		}
		var failures error
		for _, p := range left {
			switch {
			case time.Now().After(killAt):
				failures, pause = errors.Join(failures, p.Signal(syscall.SIGKILL)), min(pause, longestPause/8)
			case !warned: // only once, so that what a job starts in order to save its work is spared
				_ = p.Signal(syscall.SIGTERM) // KILL will say why it cannot
				_ = p.Signal(syscall.SIGCONT) // a stopped process would not see TERM
			}
		}
		if time.Since(killAt) > killTimeout {
			return errors.Join(fmt.Errorf("process %d did not end when it was killed", left[0].PID), failures)
		}
		warned = true
		time.Sleep(pause)
	}
}

// members returns the running processes of the tree, parents first. It adds them to known, which
// holds births by PID, so that a process stays a member when its parent ends.
func (t Tree) members(known map[int]uint64) ([]Process, error) {
	family, err := procinfo.Family()
	if err != nil {
		return nil, err
	}
	isMember := func(pid int) bool {
		kin, found := family[pid]
		birth, seen := known[pid]
		return found && (seen && birth == kin.Birth || t.Mark != "" && kin.Birth >= t.Root.Birth && procinfo.StartedWith(pid, t.Mark))
	}
	var next []int
	children := map[int][]int{}
	for pid, kin := range family {
		children[kin.Parent] = append(children[kin.Parent], pid)
		if isMember(pid) && !isMember(kin.Parent) {
			next = append(next, pid)
		}
	}
	var running []Process
	for visited := map[int]bool{}; len(next) > 0; next = next[1:] {
		pid := next[0]
		if visited[pid] || t.isGuest(pid) {
			continue
		}
		visited[pid], known[pid] = true, family[pid].Birth
		next = append(next, children[pid]...)
		if p := Local(pid, family[pid].Birth); pid != os.Getpid() && p.Running() {
			running = append(running, p)
		}
	}
	return running, nil
}

// isGuest is true for a runner that the job started, and for the parents of that runner's jobs.
func (t Tree) isGuest(pid int) bool {
	title := procinfo.Title(pid)
	return title == RunnerTitle || title == procinfo.ParentTitle && pid != t.Root.PID
}
