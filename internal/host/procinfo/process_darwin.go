package procinfo

import (
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// Title returns the first word of a process's command line.
func Title(pid int) string {
	if words, _ := (&process.Process{Pid: int32(pid)}).CmdlineSlice(); len(words) > 0 {
		return words[0]
	}
	return ""
}

// environment has a NUL before and after each variable.
func (reader) environment(pid int) string {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return string(argumentsAndEnvironment)
}

// Catches reports whether a process has a handler for the signal.
func Catches(pid int, sig syscall.Signal) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_sigcatch&(1<<(sig-1)) != 0
}

// Ignores reports whether a process ignores the signal.
func Ignores(pid int, sig syscall.Signal) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_sigignore&(1<<(sig-1)) != 0
}

// Executable returns the name of the file that a process runs. For a script, that is its interpreter.
func Executable(pid int) string { return filepath.Base(strings.TrimPrefix(Title(pid), "-")) }

// Work returns the CPU time that a process has had. macOS does not tell the bytes that it has moved.
func Work(pid int) (cpu time.Duration, moved uint64) { return cpuTime(pid), 0 }

// Boot names this boot of the machine.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Namespace is empty: macOS has no PID namespaces.
func Namespace() string { return "" }
