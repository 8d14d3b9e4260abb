// Package openfiles finds the processes that have an accelerator's device file open.
//
// Listing every descriptor of every process is far too costly for each refresh. So all back ends
// share one walk, which looks at a new process at once and then ever more rarely.
package openfiles

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	refresh        = 200 * time.Millisecond // calls closer together belong to one refresh
	longestNeglect = 10 * time.Second
)

// File is an open descriptor of a device file.
type File struct {
	PID  int
	FD   string
	Path string
}

// Listing is the result of a walk. It is never changed once returned.
type Listing struct {
	// Files is in the order of PIDs.
	Files []File
	// Listed says that the processes could be listed at all.
	Listed bool
	// Complete says that none was out of sight, as other users' and other containers' are.
	Complete bool
}

// Processes returns an empty list for a back end to add to, or nil if processes cannot be listed.
// It notes in s if some are out of sight.
func (l Listing) Processes(s *devices.Sample) []devices.Process {
	if !l.Listed {
		return nil
	}
	if !l.Complete {
		fill.Label(s, "open_files_seen", "of some processes only")
	}
	return []devices.Process{}
}

type process struct {
	firstSeen, due time.Time
	denied         bool
	files          []File
}

type walker struct {
	root      sysfs.Dir
	at        time.Time
	processes map[int]*process
	listing   Listing
}

var shared struct {
	sync.Mutex
	walker
}

// List returns the open device files.
func List() Listing {
	shared.Lock()
	defer shared.Unlock()
	if root := sysfs.Proc(); root != shared.root {
		shared.walker = walker{root: root}
	}
	if time.Since(shared.at) >= refresh {
		shared.walk()
		shared.at = time.Now()
	}
	return shared.listing
}

func (w *walker) walk() {
	pids, err := procinfo.PIDs()
	listing := Listing{Listed: err == nil, Complete: err == nil && w.seesHost()}
	now, alive := time.Now(), make(map[int]*process, len(pids))
	for _, pid := range pids {
		p := cmp.Or(w.processes[pid], &process{firstSeen: now})
		if now.Before(p.due) {
			p.files = slices.DeleteFunc(p.files, func(f File) bool { return w.target(f.PID, f.FD) != f.Path })
		} else {
			w.inspect(pid, p)
			p.due = now.Add(min(now.Sub(p.firstSeen)/2, longestNeglect))
		}
		if w.processes == nil {
			// These are mostly old processes. Their next turns are spread out.
			p.firstSeen = now.Add(-2 * longestNeglect)
			p.due = now.Add(longestNeglect * time.Duration(1+pid%10) / 10)
		}
		alive[pid] = p
		listing.Files = append(listing.Files, p.files...)
		listing.Complete = listing.Complete && !p.denied
	}
	slices.SortStableFunc(listing.Files, func(a, b File) int { return cmp.Compare(a.PID, b.PID) })
	w.processes, w.listing = alive, listing
}

// seesHost reports false inside a PID namespace, and where hidepid hides other users.
func (w *walker) seesHost() bool {
	_, err := os.Readlink(string(w.root.Sub("self/ns/pid")))
	return err != nil || !procinfo.Contained() && w.root.Has("1")
}

func (w *walker) inspect(pid int, p *process) {
	p.files = nil
	dir, err := os.Open(string(w.root.Sub(strconv.Itoa(pid), "fd")))
	if p.denied = errors.Is(err, fs.ErrPermission); err != nil {
		return
	}
	defer dir.Close()
	fds, _ := dir.Readdirnames(0) // a process that has just ended has none
	var buffer [64]byte
	for _, fd := range fds {
		n, err := unix.Readlinkat(int(dir.Fd()), fd, buffer[:])
		if errors.Is(err, fs.ErrPermission) {
			p.denied = true
			return
		}
		if err == nil && isDevice(string(buffer[:n])) {
			p.files = append(p.files, File{pid, fd, string(buffer[:n])})
		}
	}
}

func (w *walker) target(pid int, fd string) string {
	path, _ := os.Readlink(string(w.root.Sub(strconv.Itoa(pid), "fd", fd))) // "" once it is closed
	return path
}

func isDevice(path string) bool {
	name, found := strings.CutPrefix(path, "/dev/")
	return found && slices.ContainsFunc([]string{"dri/", "accel", "vfio/", "hl", "ipu", "nvgpu/", "nvhost-"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Owners lists in s the processes that have a matching file open.
func Owners(s *devices.Sample, matches func(path string) bool) {
	listing := List()
	s.Processes = listing.Processes(s)
	for _, file := range listing.Files {
		if n := len(s.Processes); matches(file.Path) && (n == 0 || s.Processes[n-1].PID != file.PID) {
			s.Processes = append(s.Processes, devices.Process{PID: file.PID})
		}
	}
}

// HiddenBy names what keeps this process from the device file /dev/dir/name, or returns "".
// It does not open the file, which would wake the device or take its only seat.
func HiddenBy(dir, name string) string {
	// With no such directory at all, nothing can run and there is no numbering to correct.
	if !sysfs.Dev().Has(dir) {
		return ""
	}
	switch err := unix.Access(string(sysfs.Dev().Sub(dir, name)), unix.R_OK|unix.W_OK); {
	case errors.Is(err, unix.ENOENT):
		return "the lack of /dev/" + dir + "/" + name
	case errors.Is(err, unix.EPERM):
		return "the device cgroup"
	}
	return ""
}
