package procinfo

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const maxEnvironBytes = 8 << 20

// Family returns every process of this system by its PID, whatever HOST_PROC says.
func Family() (map[int]Kin, error) {
	entries, err := os.ReadDir("/proc")
	r, family := plainReader(), map[int]Kin{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, found := r.stat(pid, false); found {
				family[pid] = Kin{p.Parent, p.Birth}
			}
		}
	}
	return family, err
}

// KinOf returns one process's place, which is zero if there is no such process.
func KinOf(pid int) Kin {
	p, _ := plainReader().stat(pid, false)
	return Kin{p.Parent, p.Birth}
}

func plainReader() reader { return reader{root: "/proc/", buffer: make([]byte, 0, statBytes)} }

// Running returns the birth of a process. It is false for one that has ended, even if its parent
// has not yet collected it.
func Running(pid int) (birth uint64, running bool) {
	r := plainReader()
	p, found := r.stat(pid, false)
	if !found {
		return 0, false
	}
	line := r.statLine(pid, false)
	// A process whose first thread has ended looks like a zombie, while its other threads run.
	const state, threads = 0, 17
	fields := bytes.Fields(line[bytes.LastIndexByte(line, ')')+1:])
	return p.Birth, len(fields) > threads && (fields[state][0] != 'Z' || string(fields[threads]) != "1")
}

// Title returns the first word of a process's command line.
func Title(pid int) string {
	title, _, _ := strings.Cut(string(plainReader().read(pid, "/cmdline", statBytes)), "\x00")
	return title
}

// environment has a NUL before and after each variable.
func environment(pid int) string {
	return "\x00" + string(plainReader().read(pid, "/environ", maxEnvironBytes))
}

// Catches reports whether a process has a handler for the signal.
func Catches(pid int, sig syscall.Signal) bool { return inSignalSet(pid, "SigCgt", sig) }

// Ignores reports whether a process ignores the signal.
func Ignores(pid int, sig syscall.Signal) bool { return inSignalSet(pid, "SigIgn", sig) }

func inSignalSet(pid int, set string, sig syscall.Signal) bool {
	status := sysfs.ParsePairs(string(plainReader().read(pid, "/status", 16<<10)), ":")
	signals, _ := strconv.ParseUint(strings.TrimSpace(status[set]), 16, 64)
	return signals&(1<<(sig-1)) != 0
}

// Stopped reports whether a signal has suspended the process.
func Stopped(pid int) bool {
	p, _ := plainReader().stat(pid, false)
	return p.State == 'T'
}

// Executable returns the name of the file that a process runs. For a script, that is its interpreter.
func Executable(pid int) string {
	path, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return filepath.Base(strings.TrimSuffix(path, " (deleted)"))
}

// Work returns the CPU time that a process has had, and the bytes that it has read and written.
func Work(pid int) (cpu time.Duration, moved uint64) {
	r := plainReader()
	p, _ := r.stat(pid, false)
	io := sysfs.ParsePairs(string(r.read(pid, "/io", statBytes)), ":")
	for _, counter := range []string{"rchar", "wchar"} {
		bytes, _ := strconv.ParseUint(strings.TrimSpace(io[counter]), 10, 64)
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
