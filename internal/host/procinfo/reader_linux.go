package procinfo

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	tick             = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go supports
	hostPIDNamespace = "pid:[4026531836]"    // PROC_PID_INIT_INO
	statBytes        = 1024
	maxKeptFiles     = 512
)

// reader parses /proc itself: one read of stat replaces five gopsutil calls per process.
type reader struct {
	root   string
	boot   time.Time
	buffer []byte
	kept   map[int]int // open stat files by PID
}

func newReader() reader   { return readerAt(sysfs.Proc()) }
func localReader() reader { return readerAt("/proc") }

func readerAt(root sysfs.Dir) reader {
	return reader{root: string(root) + "/", buffer: make([]byte, 0, maxCommandBytes), kept: map[int]int{}}
}

// started returns the time of a birth, or the zero time if that of the boot is unknown.
func (r *reader) started(birth uint64) time.Time {
	if r.boot.IsZero() {
		seconds, err := strconv.ParseInt(sysfs.ParsePairs(string(sysfs.Read(r.root+"stat", r.buffer, 1<<20)), " ")["btime"], 10, 64)
		if err != nil {
			return time.Time{}
		}
		r.boot = time.Unix(seconds, 0)
	}
	return r.boot.Add(time.Duration(birth) * tick)
}

func (r reader) read(pid int, name string, limit int) []byte {
	return sysfs.Read(r.root+strconv.Itoa(pid)+name, r.buffer, limit)
}

func (r reader) isOwn() bool { return r.root == "/proc/" }

// runTime reads the process's CPU clock, as clock_getcpuclockid(3) names it, or returns 0.
func (r reader) runTime(pid int) time.Duration {
	const schedulerClock = 2
	var spent unix.Timespec
	if !r.isOwn() || pid <= 0 || unix.ClockGettime(^int32(pid)<<3|schedulerClock, &spent) != nil {
		return 0
	}
	return time.Duration(spent.Nano())
}

// statLine keeps the file of a process that is being watched open, as opening costs as much as
// reading. Only the kernel's own file starts to fail when its process ends.
func (r reader) statLine(pid int, watched bool) []byte {
	if _, open := r.kept[pid]; !open && watched && len(r.kept) < maxKeptFiles && r.isOwn() {
		if fd, err := unix.Open(r.root+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			r.kept[pid] = fd
		}
	}
	if fd, open := r.kept[pid]; open {
		if n, err := unix.Pread(fd, r.buffer[:statBytes], 0); err == nil {
			return r.buffer[:n]
		}
		r.forget(pid)
	}
	return r.read(pid, "/stat", statBytes)
}

func (r reader) forget(pid int) {
	if fd, open := r.kept[pid]; open {
		unix.Close(fd)
		delete(r.kept, pid)
	}
}

func (r reader) brief(pid int) (Process, bool) { return r.stat(pid, false) }

func (r reader) stat(pid int, watched bool) (Process, bool) {
	line := r.statLine(pid, watched)
	open, end := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 0 || end < open {
		return Process{}, false
	}
	// Numbered as in proc(5).
	const parent, user, system, threads, start, resident = 4, 14, 15, 20, 22, 24
	var fields [resident + 1]uint64
	number := 2
	for _, c := range line[end+1:] {
		if c == ' ' {
			if number++; number > resident {
				break
			}
		} else if c >= '0' && c <= '9' {
			fields[number] = fields[number]*10 + uint64(c-'0')
		}
	}
	p := Process{
		name: string(line[open+1 : end]), Parent: int(fields[parent]), Birth: fields[start], threads: int(fields[threads]),
		cpuTime: time.Duration(fields[user]+fields[system]) * tick, Resident: fields[resident] * uint64(os.Getpagesize()),
	}
	if end+2 < len(line) {
		p.State = line[end+2]
	}
	return p, number >= resident
}

func (r reader) identity(pid int) (Identity, bool) {
	_, after, _ := strings.Cut(string(r.read(pid, "/status", maxCommandBytes)), "\nUid:\t")
	realUID, _, _ := strings.Cut(after, "\t")
	uid, err := strconv.Atoi(realUID)
	if err != nil {
		return Identity{}, false
	}
	id := workload(string(r.read(pid, "/cgroup", 16<<10)))
	id.UID, id.Command = uid, commandLine(strings.Split(string(r.read(pid, "/cmdline", maxCommandBytes)), "\x00"))
	if uid == os.Geteuid() {
		id.Directory, _ = os.Readlink(r.root + strconv.Itoa(pid) + "/cwd") // it may have just ended
	}
	if strings.HasPrefix(id.SlurmJob, "s") { // a SLUID; people know the job by its number
		id.SlurmJob = cmp.Or(r.getenv(pid, "SLURM_JOB_ID"), id.SlurmJob)
	}
	return id, true
}

func (r reader) pids() ([]int, error) {
	dir, err := os.Open(r.root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// OpenFiles maps the descriptors of a process to their targets, for those with one of the prefixes.
// Other users' processes yield nothing without privileges.
func OpenFiles(pid int, prefixes ...string) map[string]string {
	dir := string(sysfs.Proc(strconv.Itoa(pid), "fd"))
	entries, _ := os.ReadDir(dir)
	var open map[string]string
	for _, entry := range entries {
		target, _ := os.Readlink(dir + "/" + entry.Name())
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(target, prefix) }) {
			if open == nil {
				open = map[string]string{}
			}
			open[entry.Name()] = target
		}
	}
	return open
}

// Contained reports whether this process has a PID namespace of its own, where a PID that a
// driver reports may name an unrelated process.
func Contained() bool {
	namespace, err := os.Readlink(string(sysfs.Proc("self", "ns", "pid")))
	return err == nil && namespace != hostPIDNamespace
}
