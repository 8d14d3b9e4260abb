package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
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

// Error says why a command could not be started.
type Error struct {
	Name  string
	Cause error
}

func (e *Error) Error() string {
	message := e.Name + ": command not found"
	if e.ExitCode() == exitCannotRun {
		message = fmt.Sprintf("cannot run %s: %v", e.Name, e.Cause)
	}
	if hint := e.hint(); hint != "" {
		return message + "; " + hint
	}
	return message
}

// shellCommands are often typed before a job, but are not programs.
var shellCommands = []string{"cd", "source", ".", "export"}

// hint names the usual mistake behind a command that does not start.
func (e *Error) hint() string {
	first, _, hasSpace := strings.Cut(strings.TrimSpace(e.Name), " ")
	info, err := os.Stat(e.Name)
	isFile := err == nil && info.Mode().IsRegular()
	switch {
	case isFile && info.Mode()&0o111 == 0 && strings.HasSuffix(e.Name, ".py"):
		return "put python before it"
	case isFile && info.Mode()&0o111 == 0:
		return "put its interpreter before it, or make it executable with chmod +x"
	case e.ExitCode() == exitCannotRun:
		return ""
	case isFile && !strings.Contains(e.Name, "/"):
		return "to run the file in this directory, type ./" + e.Name
	case hasSpace && (strings.ContainsAny(e.Name, "&|;<>$") || strings.Contains(first, "=") || slices.Contains(shellCommands, first)):
		return "it is a line for a shell, so put sh -c before it"
	case hasSpace:
		return "leave out the quotes around it, or put sh -c before it"
	case strings.Contains(first, "="):
		return "put variables before devtop, or after env"
	case slices.Contains(shellCommands, first):
		return "only a shell knows it, so run it first on a line of its own"
	}
	return ""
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
