package procinfo

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// Find describes one process of this system, whatever HOST_PROC says.
func Find(pid int) (Process, bool) {
	t := Table{seen: map[int]*Process{}, reader: localReader(), round: 1}
	return t.lookup(pid, time.Now())
}

// Signal sends sig to the process, unless its PID has passed to another since birth was read.
func Signal(pid int, birth uint64, sig syscall.Signal) error {
	if pid <= 0 {
		return fmt.Errorf("%d is not a process", pid)
	}
	// On Linux the handle is a pidfd, so the check below cannot be overtaken.
	handle, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if p, found := Find(pid); !found || p.Birth != birth {
		return fmt.Errorf("process %d has ended", pid)
	}
	if err := handle.Signal(sig); errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("process %d belongs to another user", pid)
	} else if err != nil {
		return fmt.Errorf("process %d: %w", pid, err)
	}
	return nil
}

// Running returns the birth of a process. It is false for one that has ended, even if its parent
// has not yet collected it.
func Running(pid int) (birth uint64, running bool) {
	p, found := localReader().brief(pid)
	// A process whose first thread has ended looks like a zombie, while its other threads run.
	return p.Birth, found && (p.State != 'Z' || p.threads > 1)
}

// Stopped reports whether a signal has suspended the process.
func Stopped(pid int) bool {
	p, _ := localReader().brief(pid)
	return p.State == 'T'
}

// StartedWith reports whether a process was started with the variable, given as NAME=value.
// Other users' processes yield false without privileges.
func StartedWith(pid int, variable string) bool {
	return strings.Contains(localReader().environment(pid), "\x00"+variable+"\x00")
}

// Getenv returns the value that a variable had when a process started.
func Getenv(pid int, name string) string { return localReader().getenv(pid, name) }

func (r reader) getenv(pid int, name string) string {
	_, rest, _ := strings.Cut(r.environment(pid), "\x00"+name+"=")
	value, _, _ := strings.Cut(rest, "\x00")
	return value
}
