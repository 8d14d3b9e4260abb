// Package launch starts a command on the devices of a lock.
package launch

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/naming/mask"
)

// recordFD is where a job finds its lock's record: far above the descriptors that shell scripts use.
const recordFD = 100

// Job is a command and the devices that it was granted.
type Job struct {
	Command
	// Env is the environment, to which Variables are added.
	Env       mask.Env
	Variables map[string]string
	// Record is the hold's, or nil. The job gets a copy, so that the hold outlives its supervisor.
	Record *os.File
	// Allowance, if set, replaces that of this process for a job that it starts.
	Allowance *Allowance
	// Input is all that a job reads which is run by Start.
	Input string
}

// Exec turns this process into the job, so it returns only an [*Error].
func (j Job) Exec() error {
	return j.with(func(c Command, env []string) error { return syscall.Exec(c.Path, c.Args, env) })
}

// Start runs the job as a child in a session of its own, with both its output streams
// in output. The caller must wait for the PID. The error is an [*Error].
func (j Job) Start(output *os.File) (pid int, err error) {
	input, err := j.openInput()
	if err != nil {
		return 0, &Error{j.Args[0], err}
	}
	defer input.Close()
	err = j.with(func(c Command, env []string) (err error) {
		c = c.under(j.Allowance)
		pid, err = syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{
			Env: env, Files: []uintptr{input.Fd(), output.Fd(), output.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true},
		})
		return err
	})
	return pid, err
}

func (j Job) openInput() (*os.File, error) {
	if j.Input == "" {
		return os.Open(os.DevNull)
	}
	input, feed, err := os.Pipe()
	if err == nil {
		go func() {
			_, _ = feed.WriteString(j.Input) // fails if the job has gone
			feed.Close()
		}()
	}
	return input, err
}

func (j Job) with(start func(Command, []string) error) error {
	if j.Record != nil {
		inherited, err := bequeath(j.Record)
		if err != nil {
			return &Error{j.Args[0], err}
		}
		defer syscall.Close(inherited)
	}
	env := environ(j.Env, j.Variables)
	return j.try(func(c Command) error { return start(c, env) })
}

// try runs a script that has no #! line through sh, as shells do.
func (c Command) try(start func(Command) error) error {
	err := start(c)
	if errors.Is(err, syscall.ENOEXEC) {
		err = start(Command{"/bin/sh", append([]string{"sh", c.Path}, c.Args[1:]...)})
	}
	if err != nil {
		return &Error{c.Args[0], err}
	}
	return nil
}

// bequeath returns a copy of the record's descriptor that the job will inherit.
func bequeath(record *os.File) (int, error) {
	fd, err := unix.FcntlInt(record.Fd(), unix.F_DUPFD, recordFD)
	if errors.Is(err, unix.EINVAL) { // the limit on open files is lower than that
		return unix.Dup(int(record.Fd()))
	}
	return fd, err
}
