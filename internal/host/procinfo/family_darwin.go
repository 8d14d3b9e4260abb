package procinfo

import (
	"bytes"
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

// StartedWith reports whether a process was started with the variable, given as NAME=value.
// Other users' processes yield false without privileges.
func StartedWith(pid int, variable string) bool {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(argumentsAndEnvironment, []byte("\x00"+variable+"\x00"))
}

// Boot names this boot of the machine.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Namespace is empty: macOS has no PID namespaces.
func Namespace() string { return "" }
