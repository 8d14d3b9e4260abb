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

func (reader) started(birth uint64) time.Time { return time.UnixMicro(int64(birth)) }

// brief leaves out the CPU time and the memory, which cost far more than the rest.
func (reader) brief(pid int) (Process, bool) {
	const stopped, zombie = 4, 5 // SSTOP and SZOMB
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	return Process{
		name: unix.ByteSliceToString(info.Proc.P_comm[:]), Parent: int(info.Eproc.Ppid),
		Birth: uint64(time.Unix(info.Proc.P_starttime.Unix()).UnixMicro()), State: map[int8]byte{stopped: 'T', zombie: 'Z'}[info.Proc.P_stat],
	}, true
}

func (r reader) stat(pid int, _ bool) (Process, bool) {
	p, found := r.brief(pid)
	if !found {
		return p, false
	}
	if memory, err := (&process.Process{Pid: int32(pid)}).MemoryInfo(); err == nil {
		p.Resident = memory.RSS
	}
	p.cpuTime, p.Private = cpuTime(pid), p.Resident == 0 // a refusal does not always come as an error
	return p, true
}

func cpuTime(pid int) time.Duration {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		return 0
	}
	return time.Duration((times.User + times.System) * float64(time.Second))
}

func (reader) identity(pid int) (Identity, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Identity{}, false
	}
	args, _ := (&process.Process{Pid: int32(pid)}).CmdlineSlice() // other users' are private
	return Identity{UID: int(info.Eproc.Pcred.P_ruid), Command: commandLine(args)}, true
}

func (reader) pids() ([]int, error) {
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
