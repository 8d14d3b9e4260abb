package supervisor

import (
	"errors"
	"net"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

// child is the job's first process.
type child struct {
	code *code.Run
	tree.Process
	// exited is closed once status is set.
	exited chan struct{}
	status syscall.WaitStatus
	// port, which may be nil, reserves the one that it was given.
	port net.PacketConn

	mu        sync.Mutex
	collected bool
}

// startChild also makes this process the parent of the job's orphans, so that none can leave its tree.
func startChild(c launch.Job, log *os.File) (*child, error) {
	_ = adoptOrphans() // failing that, the mark finds most daemons
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	pid, err := c.Start(log)
	if err != nil {
		signal.Stop(exits)
		return nil, err
	}
	birth, _ := procinfo.Running(pid)
	first := &child{Process: tree.Local(pid, birth), exited: make(chan struct{})}
	go func() {
		defer signal.Stop(exits)
		for {
			select {
			case <-exits:
				first.collect(pid)
			case <-first.exited:
				return
			}
		}
	}()
	return first, nil
}

// collectOrphans reports whether any process below this one still runs.
func (c *child) collectOrphans() (left bool) { return c.collect(-1) }

func (c *child) collect(which int) (left bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(which, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
		if pid == c.PID && !c.collected {
			c.status, c.collected = status, true
			close(c.exited)
		}
	}
}

// end returns how the child ended. A state in forced wins, as a job may exit with 0 on TERM.
// The shell that devtop puts round a command of a file tells of a signal by exiting with 128 and its number.
func (c *child) end(forced store.End, inShell bool) store.End {
	end := forced
	if c.status.Signaled() {
		end.Signal = unix.SignalName(c.status.Signal())
	} else if told := syscall.Signal(c.status.ExitStatus() - 128); inShell && told > 0 && told <= syscall.SIGTERM {
		end.Signal = unix.SignalName(told)
	} else {
		end.ExitCode = devices.Known(c.status.ExitStatus())
	}
	switch {
	case forced.State != "":
	case c.status == 0:
		end.State = job.Done
	default:
		end.State = job.Failed
	}
	return end
}

func notStarted(err error) store.End {
	end := store.End{State: job.Failed, Reason: err.Error()}
	if failure, ok := errors.AsType[*launch.Error](err); ok {
		end.ExitCode = devices.Known(failure.ExitCode())
	}
	return end
}

// explain names the cause of a failure, or returns "" if there is only the exit code.
func explain(end store.End, last joblog.Cause, checkRoom func() error, fault func() string) string {
	signal := end.Signal
	if code := end.ExitCode.Or(0); code > 128 { // a shell's way to say that its command was killed
		signal = unix.SignalName(syscall.Signal(code - 128))
	}
	// A program that was killed from outside has said nothing about it, but may have outlived an earlier error.
	// One that crashed may have said why, but a mere complaint before that is no cause.
	if signal == "SIGKILL" || signal == "SIGTERM" || signal != "" && !last.Fatal {
		last = joblog.Cause{}
	}
	if last.Common {
		return last.Text
	}
	// Many errors follow from these two, and do not name them.
	if err := checkRoom(); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return joblog.DiskFull
	}
	switch fault := fault(); {
	case fault != "":
		return "GPU fault: " + fault
	case last.Text == "" && signal != "":
		return joblog.KilledBy(signal)
	}
	return last.Text
}
