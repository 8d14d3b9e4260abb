package lockfile

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

const (
	// MaxXidAge is the longest that a note counts.
	MaxXidAge = 24 * time.Hour

	xidVersion   = 1
	xidDir       = "xids"
	xidSuffix    = ".xid"
	maxXidNotes  = 1000
	maxXidBytes  = 1024
	xidClockSkew = time.Minute
)

// XidNote tells other processes of an Xid, an error that NVIDIA's driver reports only to those
// who are watching at that moment.
type XidNote struct {
	Version int    `json:"v"`
	Device  string `json:"device"` // its key
	Xid     uint64 `json:"xid"`
	Boot    string `json:"boot"`
	// EnergyJoules and Recovery are what the GPU reported then. A reset changes them.
	EnergyJoules float64 `json:"energy_joules,omitempty"`
	Recovery     bool    `json:"recovery,omitempty"`

	// Seen is the file's mtime.
	Seen time.Time `json:"-"`
	path string
}

// xids is a directory of its own, so that looking for notes costs one call where there are none.
func (d *Dir) xids() *Dir { return &Dir{path: filepath.Join(d.path, xidDir)} }

// NoteXid publishes a note.
func (d *Dir) NoteXid(note XidNote) error {
	dir := d.xids()
	if err := d.Ensure(); err != nil {
		return err
	}
	if err := dir.Ensure(); err != nil {
		return err
	}
	note.Version, note.Boot = xidVersion, procinfo.Boot()
	file, err := os.CreateTemp(dir.path, "*.tmp")
	if err != nil {
		return dir.fail(err)
	}
	defer os.Remove(file.Name())
	err = cmp.Or(json.NewEncoder(file).Encode(note), file.Chmod(0o444), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir.path, rand.Text()+xidSuffix))
	}
	if err != nil {
		return dir.fail(err)
	}
	return nil
}

// XidNotes returns the notes about a device. It skips what it cannot read, and removes the notes of
// earlier boots and those older than MaxXidAge, as far as it may.
func (d *Dir) XidNotes(key string) []XidNote {
	path := d.xids().path
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxXidNotes) // an empty directory is an error here
	var notes []XidNote
	for _, name := range names {
		note, ok := readXidNote(filepath.Join(path, name))
		switch age := time.Since(note.Seen); {
		case !ok:
		case note.Boot != procinfo.Boot() || age > MaxXidAge || age < -xidClockSkew:
			_ = note.Remove() // left to its owner or root otherwise
		case note.Device == key:
			notes = append(notes, note)
		}
	}
	return notes
}

func readXidNote(path string) (note XidNote, ok bool) {
	if !strings.HasSuffix(path, xidSuffix) {
		return note, false
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return note, false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || json.NewDecoder(io.LimitReader(file, maxXidBytes)).Decode(&note) != nil {
		return note, false
	}
	note.Seen, note.path = info.ModTime(), path
	return note, note.Version == xidVersion
}

// Remove deletes the note, which only its writer and root may do.
func (n XidNote) Remove() error {
	if err := os.Remove(n.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
