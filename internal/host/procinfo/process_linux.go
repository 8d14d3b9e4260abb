package procinfo

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const maxEnvironBytes = 8 << 20

// Title returns the first word of a process's command line.
func Title(pid int) string {
	title, _, _ := strings.Cut(string(localReader().read(pid, "/cmdline", statBytes)), "\x00")
	return title
}

// environment has a NUL before and after each variable.
func (r reader) environment(pid int) string {
	return "\x00" + string(r.read(pid, "/environ", maxEnvironBytes))
}

// Catches reports whether a process has a handler for the signal.
func Catches(pid int, sig syscall.Signal) bool { return inSignalSet(pid, "SigCgt", sig) }

// Ignores reports whether a process ignores the signal.
func Ignores(pid int, sig syscall.Signal) bool { return inSignalSet(pid, "SigIgn", sig) }

func inSignalSet(pid int, set string, sig syscall.Signal) bool {
	status := sysfs.ParsePairs(string(localReader().read(pid, "/status", 16<<10)), ":")
	signals, _ := strconv.ParseUint(status[set], 16, 64)
	return signals&(1<<(sig-1)) != 0
}

// Executable returns the name of the file that a process runs. For a script, that is its interpreter.
func Executable(pid int) string {
	path, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return filepath.Base(strings.TrimSuffix(path, " (deleted)"))
}

// Work returns the CPU time that a process has had, and the bytes that it has read and written.
func Work(pid int) (cpu time.Duration, moved uint64) {
	r := localReader()
	p, _ := r.stat(pid, false)
	io := sysfs.ParsePairs(string(r.read(pid, "/io", statBytes)), ":")
	for _, counter := range []string{"rchar", "wchar"} {
		bytes, _ := strconv.ParseUint(io[counter], 10, 64)
		moved += bytes
	}
	return p.cpuTime, moved
}

// Boot names this boot of the machine.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Namespace names this process's PID namespace.
func Namespace() string {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace
}
