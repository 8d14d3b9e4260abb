package tree

import (
	"errors"
	"fmt"
	"sync"
	"syscall"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// errElsewhere is returned for a process whose PID means nothing here.
var errElsewhere = errors.New("it runs in another container, or ran before the last boot")

// Process names one process for good. A PID alone does not: it is used again, and means
// another process in each PID namespace.
type Process struct {
	PID       int    `json:"pid"`
	Birth     uint64 `json:"birth"`
	Namespace string `json:"namespace,omitempty"`
	Boot      string `json:"boot,omitempty"`
}

var here = sync.OnceValue(func() Process { return Process{Namespace: procinfo.Namespace(), Boot: procinfo.Boot()} })

// Local names a process of this boot and namespace whose birth is known.
func Local(pid int, birth uint64) Process {
	p := here()
	p.PID, p.Birth = pid, birth
	return p
}

// Find names the running process that has the PID now.
func Find(pid int) (Process, error) {
	birth, running := procinfo.Running(pid)
	if !running {
		return Process{}, fmt.Errorf("there is no process %d", pid)
	}
	return Local(pid, birth), nil
}

// ThisBoot reports whether the process started on this machine since it last booted.
func (p Process) ThisBoot() bool { return p.Boot == here().Boot }

// visible reports whether the process's PID has its meaning here.
func (p Process) visible() bool { return p.ThisBoot() && p.Namespace == here().Namespace }

// Running reports whether the process is visible and has not ended.
func (p Process) Running() bool {
	if p.PID <= 0 || !p.visible() {
		return false
	}
	birth, running := procinfo.Running(p.PID)
	return running && birth == p.Birth
}

// Signal signals the process, and never another that has its PID.
func (p Process) Signal(sig syscall.Signal) error {
	if !p.visible() {
		return fmt.Errorf("process %d: %w", p.PID, errElsewhere)
	}
	return procinfo.Signal(p.PID, p.Birth, sig)
}

// Continue lets the process go on if something has suspended it.
func (p Process) Continue() {
	if p.Running() && procinfo.Stopped(p.PID) {
		_ = p.Signal(syscall.SIGCONT) // the caller tries again
	}
}
