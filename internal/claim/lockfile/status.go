package lockfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	statusVersion = 1
	statusDir     = "keepers"
	// SampleLife is how long a sample counts: a little over twice the time between two.
	SampleLife = 150 * time.Second
)

// LastSample is what a keeper last saw of its owner's devices.
type LastSample struct {
	Version int       `json:"v"`
	Seen    time.Time `json:"seen"`
	// IdleSince has each device that was read, by key. A busy one has the zero time.
	IdleSince map[string]time.Time `json:"idle_since"`

	// Processes has those that it saw on any device, by "KEY PID BIRTH".
	Processes map[string]Stillness `json:"processes,omitempty"`

	UID int `json:"-"`
}

// Stillness says since when a watcher has seen a process do nothing, or when it saw it work.
type Stillness struct {
	Since time.Time `json:"since"`
	// Worked says that it was seen working at that time. Otherwise that is when the watching began.
	Worked bool `json:"worked,omitempty"`
}

// Watcher is the kind of status file that a monitor or an exporter has.
const Watcher Kind = "watch"

// StatusFile is a keeper's file, in which it shows its latest [LastSample]. Its flock shows that the keeper runs.
type StatusFile struct {
	file   *os.File
	path   string
	length int
}

// OpenStatusFile makes a status file for the keeper of a hold or of the user's leases.
func (d *Dir) OpenStatusFile(of Kind) (*StatusFile, error) {
	name := statusPrefix(of) + rand.Text()
	file, err := d.newNote(statusDir, name, func(file *os.File) error {
		return cmp.Or(unix.Flock(int(file.Fd()), unix.LOCK_EX), file.Chmod(modePending))
	})
	if err != nil {
		return nil, err
	}
	return &StatusFile{file: file, path: filepath.Join(d.path, statusDir, name)}, nil
}

func statusPrefix(of Kind) string { return string(of) + "." + strconv.Itoa(os.Geteuid()) + "." }

// Show replaces the status file's sample in one write, which spaces make as long as the last.
func (f *StatusFile) Show(s LastSample) error {
	s.Version = statusVersion
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	f.length = max(f.length, len(content))
	_, err = f.file.WriteAt(append(content, bytes.Repeat([]byte(" "), f.length-len(content))...), 0)
	return err
}

// Exists reports whether others can still see the status file.
func (f *StatusFile) Exists() bool {
	_, err := os.Lstat(f.path)
	return err == nil
}

// Close removes the status file. It does nothing to nil.
func (f *StatusFile) Close() {
	if f != nil {
		_, _ = os.Remove(f.path), f.file.Close() // without its flock it is dead anyway
	}
}

// LeaseKeepers counts the running keepers of this user's leases.
func (d *Dir) LeaseKeepers() (n int) {
	d.eachStatusFile(statusPrefix(Lease), func(_, uid int) {
		if uid == os.Geteuid() {
			n++
		}
	})
	return n
}

// LastSamples returns the recent samples of all running keepers. It skips what it cannot read.
func (d *Dir) LastSamples() (samples []LastSample) {
	var buffer [maxRecordBytes]byte
	d.eachStatusFile("", func(fd, uid int) {
		n, _ := unix.Read(fd, buffer[:])
		s := LastSample{UID: uid}
		if json.Unmarshal(buffer[:max(n, 0)], &s) == nil && s.Version == statusVersion && time.Since(s.Seen).Abs() < SampleLife {
			samples = append(samples, s)
		}
	})
	return samples
}

// eachStatusFile visits the live status files whose names have that prefix, and removes the caller's dead ones.
func (d *Dir) eachStatusFile(prefix string, visit func(fd, uid int)) {
	dir, err := os.OpenFile(filepath.Join(d.path, statusDir), openToRead|unix.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	s := scanner{dir: int(dir.Fd()), uid: os.Geteuid()}
	names, _ := dir.Readdirnames(maxNotes) // an empty directory is an error here
	for _, name := range names {
		if strings.HasSuffix(name, "."+string(temporary)) {
			s.sweepTemporary(name)
			continue
		} else if !strings.HasPrefix(name, prefix) {
			continue
		}
		fd, held, stat, err := probe(s.dir, name)
		if err != nil {
			continue
		}
		if held && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			visit(fd, int(stat.Uid))
		} else {
			s.sweep(name, int(stat.Uid))
		}
		_ = unix.Close(fd)
	}
}
