package procinfo

import (
	"bytes"
	"os"
	"strconv"
	"strings"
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

// StartedWith reports whether a process was started with the variable, given as NAME=value.
// Other users' processes yield false without privileges.
func StartedWith(pid int, variable string) bool {
	return strings.Contains("\x00"+string(plainReader().read(pid, "/environ", maxEnvironBytes)), "\x00"+variable+"\x00")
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
