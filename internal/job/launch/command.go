package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
)

// The codes that a shell gives a command that it cannot start.
const (
	exitCannotRun = 126
	exitNotFound  = 127
)

// Command is a program that was found, with its arguments.
type Command struct {
	Path string
	Args []string // the first is the program's name as it was typed
}

// Find looks args[0] up in PATH. Call it before queueing, so that a typo does not cost a night's
// wait. Its error is an [*Error].
func Find(args []string) (Command, error) {
	path, err := exec.LookPath(args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return Command{}, &Error{args[0], errors.Unwrap(err)}
	}
	return Command{path, args}, nil
}

// throughShell runs a script that has no #! line, as shells do.
func (c Command) throughShell() Command {
	return Command{"/bin/sh", append([]string{"sh", c.Path}, c.Args[1:]...)}
}

// Error says why a command could not be started.
type Error struct {
	Name  string
	Cause error
}

func (e *Error) Error() string {
	switch {
	case e.ExitCode() == exitCannotRun:
		return fmt.Sprintf("cannot run %s: %v", e.Name, e.Cause)
	case strings.Contains(e.Name, "="):
		return e.Name + ": command not found; put variables before devtop, or after env"
	case strings.Contains(e.Name, " "):
		return e.Name + ": command not found; leave out the quotes round it, or put sh -c before it"
	}
	return e.Name + ": command not found"
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// ExitCode is 127 for a command that does not exist, and otherwise 126.
func (e *Error) ExitCode() int {
	if errors.Is(e.Cause, exec.ErrNotFound) || errors.Is(e.Cause, fs.ErrNotExist) {
		return exitNotFound
	}
	return exitCannotRun
}
