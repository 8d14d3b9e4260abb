package procgroup

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/host/cgroup"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	activePercent, busyPercent = 5, 80
	// A worker that was active counts as such for this long, since it may work in bursts.
	activeTime     = 10 * time.Second
	limitsLifetime = time.Minute
	maxThreads     = 256
)

// Process is one process of a group.
type Process struct {
	procinfo.Process
	PID int
	// Rank is the PID of the member that it is, or is below. It is 0 for a launcher.
	Rank int
	// Private is its resident memory without files and shared memory. A data set that is mapped
	// into memory would otherwise look like a leak.
	Private uint64
	// ReadRate is in bytes a second, if HasReadRate. ReadsHidden says that it is another user's.
	ReadRate                 float64
	HasReadRate, ReadsHidden bool
	// Blocked says that it waits for a disk, Active that it is not asleep, and Busy that it uses
	// or waits for a whole core.
	Blocked, Active, Busy bool
	// Affinity lists a member's CPUs.
	Affinity string
}

// meter is what is remembered of a process between readings.
type meter struct {
	birth, round uint64
	parent       int
	private      uint64
	bytesRead    uint64
	hidden       bool
	read, active time.Time
	runnable     bool

	affinity   string
	limits     cgroup.Limits
	limitsRead time.Time
}

func (w *Watcher) file(pid int, name string) []byte {
	return sysfs.Read(string(sysfs.Proc())+"/"+strconv.Itoa(pid)+"/"+name, w.buffer, 16<<10)
}

func (w *Watcher) measure(p *Process, now time.Time) {
	m := w.meters[p.PID]
	first, before := m.read.IsZero(), m.bytesRead
	if asleep := p.HasCPU && p.CPUPercent == 0 && p.State == 'S'; first || !asleep && p.State != 'Z' {
		m.private = w.privateMemory(p)
		count, err := strconv.ParseUint(field(w.file(p.PID, "io"), "\nread_bytes: "), 10, 64)
		m.bytesRead, m.hidden = count, err != nil
	}
	if seconds := now.Sub(m.read).Seconds(); !first && !m.hidden && seconds > 0 {
		p.ReadRate, p.HasReadRate = float64(m.bytesRead-min(before, m.bytesRead))/seconds, true
	}
	p.Private = m.private
	p.ReadsHidden = m.hidden
	m.read = now
	p.Blocked = p.State == 'D' || p.ReadRate > 0 && w.threadBlocked(p.PID)

	// On a crowded host a worker that never rests gets less than a core, but is always ready to run.
	runnable := p.State == 'R'
	p.Busy = p.CPUPercent >= busyPercent || runnable && m.runnable
	if m.runnable = runnable; runnable || p.Blocked || p.CPUPercent >= activePercent {
		m.active = now
	}
	p.Active = now.Sub(m.active) < activeTime
}

func (w *Watcher) privateMemory(p *Process) uint64 {
	const resident, shared = 1, 2
	fields := bytes.Fields(w.file(p.PID, "statm"))
	if len(fields) <= shared {
		return p.Resident
	}
	all, _ := strconv.ParseUint(string(fields[resident]), 10, 64)
	common, _ := strconv.ParseUint(string(fields[shared]), 10, 64)
	return (all - min(common, all)) * uint64(os.Getpagesize())
}

// threadBlocked finds the loaders that read in threads, as tf.data and DALI do.
func (w *Watcher) threadBlocked(pid int) bool {
	dir, err := os.Open(string(sysfs.Proc(strconv.Itoa(pid), "task")))
	if err != nil {
		return false
	}
	defer dir.Close()
	threads, _ := dir.Readdirnames(maxThreads) // a process that has just ended has none
	for i := 1; i < len(threads); i++ {
		line := w.file(pid, "task/"+threads[i]+"/stat")
		if bytes.HasPrefix(line[bytes.LastIndexByte(line, ')')+1:], []byte(" D")) {
			return true
		}
	}
	return false
}

// readLimits takes the CPUs that any rank may use, and the control group of the first.
func (w *Watcher) readLimits(tree *Tree, now time.Time) {
	var limits cgroup.Limits
	var lists []string
	for i := range tree.Processes {
		p := &tree.Processes[i]
		if p.Rank != p.PID {
			continue
		}
		m := w.meters[p.PID]
		if now.Sub(m.limitsRead) > limitsLifetime {
			m.affinity, m.limitsRead = field(w.file(p.PID, "status"), "\nCpus_allowed_list:\t"), now
			if lists == nil {
				m.limits = cgroup.ReadOf(strconv.Itoa(p.PID))
			}
		}
		if lists == nil {
			limits = m.limits
		}
		p.Affinity, lists = m.affinity, append(lists, m.affinity)
	}
	tree.Cores, tree.MemoryLimit = float64(len(sysfs.ParseCPUs(lists...))), limits.MemoryBytes
	if limits.CPUs > 0 && (tree.Cores == 0 || limits.CPUs < tree.Cores) {
		tree.Cores = limits.CPUs
	}
}

// field returns the rest of the line that starts with label.
func field(content []byte, label string) string {
	_, after, _ := bytes.Cut(content, []byte(label))
	value, _, _ := bytes.Cut(after, []byte("\n"))
	return string(value)
}
