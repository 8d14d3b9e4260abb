// Package launch starts a command on the devices of a lock, and ties the lock to its life.
package launch

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/naming/mask"
)

// recordFD is where a job finds its lock's record: far above the descriptors that shell scripts use.
const recordFD = 100

// Job is a command and the devices that it was granted.
type Job struct {
	Command
	// Env is the environment, to which the lock's variables are added.
	Env  mask.Env
	Lock *devices.Lock
	// TimeLimit, unless it is 0, is how long the job may run before its whole tree is ended.
	TimeLimit time.Duration
}

// Exec turns this process into the job, so it returns only an error. A keeper and the job each get
// the lock's record, so that the lock outlives either. Exec closes the system that granted the lock.
func (j Job) Exec(system *devices.System) error {
	if record := j.Lock.Detach(); record != nil || j.TimeLimit > 0 {
		defer record.Close()
		if err := keepWithThisProcess(record, j.TimeLimit); err != nil {
			return err
		}
	}
	_ = system.Close() // the job must not inherit the driver's descriptors; a failure cannot hurt it
	err := syscall.Exec(j.Path, j.Args, environ(j.Env, j.Lock.Variables))
	if errors.Is(err, syscall.ENOEXEC) {
		script := j.throughShell()
		err = syscall.Exec(script.Path, script.Args, environ(j.Env, j.Lock.Variables))
	}
	return &Error{j.Args[0], err}
}

func keepWithThisProcess(record *os.File, limit time.Duration) error {
	self, found := procinfo.Find(os.Getpid())
	if !found {
		return errors.New("cannot watch the job: /proc is not mounted")
	}
	if err := keeper.StartWithLimit(record, os.Getpid(), self.Birth, limit); err != nil || record == nil {
		return err
	}
	_, err := bequeath(record)
	return err
}

// bequeath returns a copy of the record's descriptor that the job will inherit.
func bequeath(record *os.File) (int, error) {
	fd, err := unix.FcntlInt(record.Fd(), unix.F_DUPFD, recordFD)
	if errors.Is(err, unix.EINVAL) { // the limit on open files is lower than that
		return unix.Dup(int(record.Fd()))
	}
	return fd, err
}
