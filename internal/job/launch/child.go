package launch

import (
	"errors"
	"os"
	"syscall"

	"github.com/devtop/devtop/internal/naming/mask"
)

// Child is a command that runs as a child of this process, in a session of its own.
type Child struct {
	Command
	// Env is the environment, to which Variables are added.
	Env       mask.Env
	Variables map[string]string
	// Output takes both of its output streams. Its input is empty.
	Output *os.File
	// Record is the hold's, or nil. The child gets a copy, so that the hold outlives this process.
	Record *os.File
}

// Start returns the child's PID, which the caller must wait for. Its error is an [*Error].
func (c Child) Start() (int, error) {
	input, err := os.Open(os.DevNull)
	if err != nil {
		return 0, &Error{c.Args[0], err}
	}
	defer input.Close()
	if c.Record != nil {
		inherited, err := bequeath(c.Record)
		if err != nil {
			return 0, &Error{c.Args[0], err}
		}
		defer syscall.Close(inherited)
	}
	attributes := &syscall.ProcAttr{
		Env: environ(c.Env, c.Variables), Files: []uintptr{input.Fd(), c.Output.Fd(), c.Output.Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true},
	}
	pid, err := syscall.ForkExec(c.Path, c.Args, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		script := c.throughShell()
		pid, err = syscall.ForkExec(script.Path, script.Args, attributes)
	}
	if err != nil {
		return 0, &Error{c.Args[0], err}
	}
	return pid, nil
}
