package tree

import (
	"slices"
	"syscall"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// Pass sends a signal that was meant for the job as a whole to its topmost programs, past the shells that
// only run them. A shell with a trap for that signal gets it itself.
func (t Tree) Pass(sig syscall.Signal) {
	all, _ := t.members(map[int]uint64{}) // a job that has gone needs no signal
	handles := func(m member) bool {
		// For a trap on EXIT, bash catches every signal that would end it, even this rare one.
		return procinfo.Catches(m.PID, sig) && (!isShell(m) || !procinfo.Catches(m.PID, syscall.SIGVTALRM))
	}
	if !slices.ContainsFunc(all, handles) {
		handles = func(m member) bool { return !isShell(m) }
	}
	covered := map[int]bool{}
	for _, m := range all {
		if covered[m.parent] {
			covered[m.PID] = true
		} else if covered[m.PID] = handles(m); covered[m.PID] {
			_ = m.Signal(sig)
		}
	}
}

func isShell(m member) bool { return IsShell(procinfo.Executable(m.PID)) }
