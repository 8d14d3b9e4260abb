package procinfo

import (
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

func birthOf(info *unix.KinfoProc) uint64 {
	return uint64(time.Unix(info.Proc.P_starttime.Unix()).UnixMicro())
}

// Family returns every process of this system by its PID.
func Family() (map[int]Kin, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	family := map[int]Kin{}
	for i := range all {
		family[int(all[i].Proc.P_pid)] = Kin{int(all[i].Eproc.Ppid), birthOf(&all[i])}
	}
	return family, err
}

// KinOf returns one process's place, which is zero if there is no such process.
func KinOf(pid int) Kin {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Kin{}
	}
	return Kin{int(info.Eproc.Ppid), birthOf(info)}
}

// Running returns the birth of a process. It is false for one that has ended, even if its parent
// has not yet collected it.
func Running(pid int) (birth uint64, running bool) {
	const zombie = 5 // SZOMB
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, false
	}
	return birthOf(info), info.Proc.P_stat != zombie
}

// Title returns the first word of a process's command line.
func Title(pid int) string {
	if words, _ := (&process.Process{Pid: int32(pid)}).CmdlineSlice(); len(words) > 0 {
		return words[0]
	}
	return ""
}

// environment has a NUL before and after each variable.
func environment(pid int) string {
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

// Stopped reports whether a signal has suspended the process.
func Stopped(pid int) bool {
	const stopped = 4 // SSTOP
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stopped
}

// Executable returns the name of the file that a process runs. For a script, that is its interpreter.
func Executable(pid int) string { return filepath.Base(strings.TrimPrefix(Title(pid), "-")) }

// Work returns the CPU time that a process has had. macOS does not tell the bytes that it has moved.
func Work(pid int) (cpu time.Duration, moved uint64) {
	if times, err := (&process.Process{Pid: int32(pid)}).Times(); err == nil {
		cpu = time.Duration((times.User + times.System) * float64(time.Second))
	}
	return cpu, 0
}

// Boot names this boot of the machine.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Namespace is empty: macOS has no PID namespaces.
func Namespace() string { return "" }
