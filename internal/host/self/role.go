package self

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Role is what a helper process is for. A helper is this program, called by its role's name.
type Role string

// The roles.
const (
	Supervisor Role = "devtop-job"    // looks after one job
	Runner     Role = "devtop-runner" // starts a user's queued jobs
	Leases     Role = "devtop-leases" // looks after a user's leases
	Reader     Role = "devtop-read"   // prints one snapshot, for a helper that must load no driver
	Limiter    Role = "devtop-limit"  // becomes a job, with the ulimits and niceness of its submitter
	Starter    Role = "devtop-start"  // starts another helper and exits, so that it is nobody's child
)

// firstFD is where a helper finds the first of the files that it was given.
const firstFD = 3

// Command returns a command that runs a helper as a child of this process, in a session of its own.
func (r Role) Command(args ...string) *exec.Cmd {
	cmd := Command(append([]string{string(r)}, args...)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Detach runs a command from [Role.Command] so that it is no child of this process, which may be
// about to become a job. The helper gets the command's files and no others.
func Detach(cmd *exec.Cmd) error {
	cmd.Args = append([]string{string(Starter), strconv.Itoa(len(cmd.ExtraFiles))}, cmd.Args...)
	// A busy Linux schedules a new session late, and the caller is waiting. A group keeps Ctrl-C away.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Run()
}

// Start is the [Starter]'s work. It prints the helper's PID.
func Start(args []string) error {
	given, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	// A shell's pipe or a job's lock would otherwise stay open for as long as the helper runs.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= firstFD+given {
			syscall.CloseOnExec(fd)
		}
	}
	cmd := Role(args[1]).Command(args[2:]...)
	cmd.Stdin = os.Stdin
	if err := cmd.Start(); err != nil {
		return err
	}
	_, _ = os.Stdout.WriteString(strconv.Itoa(cmd.Process.Pid)) // few callers listen
	return nil
}

// SetNonblock makes the i-th of the files that this helper was given non-blocking. Call it before [File].
func SetNonblock(i int) error { return syscall.SetNonblock(firstFD+i, true) }

// File returns the i-th of the files that this helper was given. Its children do not inherit it.
func File(i int) *os.File {
	syscall.CloseOnExec(firstFD + i)
	return os.NewFile(uintptr(firstFD+i), "file "+strconv.Itoa(i))
}
