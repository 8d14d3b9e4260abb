package procinfo

import (
	"time"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

type reader struct{}

func newReader() reader   { return reader{} }
func localReader() reader { return reader{} }

func (reader) forget(int) {}

func (reader) runTime(int) time.Duration { return 0 }

func (reader) stat(pid int, _ bool) (Process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	started := time.Unix(info.Proc.P_starttime.Unix())
	p := Process{
		name: unix.ByteSliceToString(info.Proc.P_comm[:]), Parent: int(info.Eproc.Ppid),
		Started: started, Birth: uint64(started.UnixMicro()),
	}
	handle := process.Process{Pid: int32(pid)}
	if times, err := handle.Times(); err == nil {
		p.cpuTime = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := handle.MemoryInfo(); err == nil {
		p.Resident = memory.RSS
	}
	p.Private = p.Resident == 0 // a refusal does not always come as an error
	return p, true
}

func (reader) identity(pid int) (Identity, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Identity{}, false
	}
	command, _ := (&process.Process{Pid: int32(pid)}).Cmdline() // other users' are private
	return Identity{UID: int(info.Eproc.Pcred.P_ruid), Command: command}, true
}

// PIDs lists every process.
func PIDs() ([]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids, err
}

// OpenFiles finds nothing: macOS has no /proc.
func OpenFiles(int, ...string) map[string]string { return nil }

// Contained is false: macOS has no PID namespaces.
func Contained() bool { return false }
