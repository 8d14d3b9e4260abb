package tree

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/procinfo"
)

const (
	// UsualGrace is how long a job has to save its work, unless it asks for another time.
	UsualGrace = 30 * time.Second
	// LastGrace is how long the rest of its processes then have between TERM and KILL.
	LastGrace = 10 * time.Second
	// drainTime is how long the later stages of a pipe have to end by themselves.
	drainTime = 3 * time.Second
	// A process in a driver call can outlast KILL for any length of time.
	killTimeout  = 5 * time.Second
	longestPause = 200 * time.Millisecond
)

var shells = []string{"sh", "bash", "dash", "ash", "busybox", "zsh", "ksh", "mksh", "fish", "csh", "tcsh"}

// IsShell reports whether a program's name is that of a shell.
func IsShell(name string) bool { return slices.Contains(shells, name) }

// End ends the tree, and returns as soon as no process is left. The root may have ended already.
//
// The main programs get TERM first, and grace to save their work: a trainer cannot do that once
// its loader's workers have died. Then the rest get TERM, and KILL after [LastGrace].
func (t Tree) End(grace time.Duration) error {
	known := map[int]uint64{}
	all, err := t.members(known)
	if err != nil {
		return err
	}
	if mains, wrappers := mainPrograms(all); len(mains) > 0 {
		for _, p := range wrappers {
			hold(p)
		}
		terminate(mains)
		await(grace, func() bool { return !slices.ContainsFunc(mains, Process.Running) })
		for _, p := range mains {
			_ = p.Signal(syscall.SIGKILL) // the last step says why it cannot
		}
		grace = LastGrace
	}
	return t.endAll(known, grace)
}

// Sweep ends what a job that is over has left behind: all get TERM, and KILL after [LastGrace].
func (t Tree) Sweep() error { return t.endAll(map[int]uint64{}, LastGrace) }

// EndEach is Sweep for just these processes.
func EndEach(processes []Process) {
	left := func() ([]Process, error) {
		return slices.DeleteFunc(slices.Clone(processes), func(p Process) bool { return !p.Running() }), nil
	}
	running, _ := left()
	terminate(running)
	_ = killAfter(LastGrace, left) // what outlasts KILL still shows as use of the device
}

// endAll sends TERM only once, so that what a job starts in order to save its work is spared.
func (t Tree) endAll(known map[int]uint64, grace time.Duration) error {
	began := time.Now()
	all, _ := t.members(known) // killAfter says why it cannot
	filters, others := t.filters(all)
	terminate(others)
	await(min(drainTime, grace/2), func() bool { return !slices.ContainsFunc(filters, Process.Running) })
	terminate(filters)
	return killAfter(grace-time.Since(began), func() ([]Process, error) {
		members, err := t.members(known)
		return processesOf(members), err
	})
}

// filters picks out the later stages of pipes, such as tee. They end with their input, and TERM would lose
// what they have not passed on yet. A shell or a parent is none, since it might start a further command.
func (t Tree) filters(all []member) (filters, others []Process) {
	input := func(pid int) string { return procinfo.OpenFiles(pid, "pipe:")["0"] }
	jobsInput, isParent := input(t.Root.PID), map[int]bool{}
	readsInnerPipe := func(pid int) bool {
		pipe := input(pid)
		return pipe != "" && pipe != jobsInput
	}
	for _, m := range all {
		isParent[m.parent] = true
	}
	for _, m := range all {
		if !isParent[m.PID] && !isShell(m) && readsInnerPipe(m.PID) {
			filters = append(filters, m.Process)
		} else {
			others = append(others, m.Process)
		}
	}
	return filters, others
}

// killAfter kills what is still listed after grace.
func killAfter(grace time.Duration, list func() ([]Process, error)) (err error) {
	var left []Process
	gone := func() bool {
		left, err = list()
		return len(left) == 0
	}
	var failure error
	if await(grace, gone) || await(killTimeout, func() bool {
		for _, p := range left {
			failure = cmp.Or(p.Signal(syscall.SIGKILL), failure)
		}
		return gone()
	}) {
		return err
	}
	return errors.Join(fmt.Errorf("process %d did not end when it was killed", left[0].PID), failure)
}

// mainPrograms returns the topmost processes that have a handler for TERM and are not shells.
// Only those can save anything. The wrappers are the processes above them.
func mainPrograms(all []member) (mains, wrappers []Process) {
	covered, wraps := map[int]bool{}, map[int]bool{}
	for _, m := range all {
		if covered[m.parent] {
			covered[m.PID] = true
		} else if procinfo.Catches(m.PID, syscall.SIGTERM) && !isShell(m) {
			mains = append(mains, m.Process)
			covered[m.PID], wraps[m.parent] = true, true
		}
	}
	for _, m := range slices.Backward(all) {
		if wraps[m.PID] {
			wrappers = append(wrappers, m.Process)
			wraps[m.parent] = true
		}
	}
	return mains, wrappers
}

// hold keeps a wrapper, such as a shell script, from going on to its next command while the main
// program saves. One that an interactive shell controls is ended instead, as it would pass for Ctrl-Z.
func hold(wrapper Process) {
	group, _ := unix.Getpgid(wrapper.PID)
	if session, _ := unix.Getsid(wrapper.PID); group == wrapper.PID && session != wrapper.PID {
		terminate([]Process{wrapper})
	} else {
		_ = wrapper.Signal(syscall.SIGSTOP) // it gets TERM later either way
	}
}

func terminate(processes []Process) {
	for _, p := range processes {
		_ = p.Signal(syscall.SIGTERM) // KILL will say why it cannot
		_ = p.Signal(syscall.SIGCONT) // a stopped process would not see TERM
	}
}

// await reports whether done became true within the limit.
func await(limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 2 * time.Millisecond; !done(); pause = min(2*pause, longestPause) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
