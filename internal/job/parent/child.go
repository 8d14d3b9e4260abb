package parent

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
)

const anyChild = -1

// child is the job's first process.
type child struct {
	pid    int
	ended  bool
	status syscall.WaitStatus
}

// collect collects the children with that PID which have ended, and reports whether any still runs.
func (c *child) collect(which int) (left bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(which, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err == nil
		}
		if pid == c.pid && !c.ended {
			c.ended, c.status = true, status
		}
	}
}

// end returns how the child ended. A state in forced wins, as a job may exit with 0 on TERM.
func (c *child) end(forced store.End) store.End {
	end := forced
	if c.status.Signaled() {
		end.Signal = unix.SignalName(c.status.Signal())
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
