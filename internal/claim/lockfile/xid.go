package lockfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

const (
	// MaxXidAge is the longest that a note counts.
	MaxXidAge = 24 * time.Hour

	xidVersion   = 1
	xidDir       = "xids"
	xidSuffix    = ".xid"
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

// NoteXid publishes a note.
func (d *Dir) NoteXid(note XidNote) error {
	note.Version, note.Boot = xidVersion, procinfo.Boot()
	return d.writeNote(xidDir, rand.Text()+xidSuffix, note, -1, 0o444)
}

// XidNotes returns the notes about a device. It skips what it cannot read, and removes the notes of
// earlier boots and those older than MaxXidAge, as far as it may.
func (d *Dir) XidNotes(key string) []XidNote {
	var notes []XidNote
	for _, path := range d.notes(xidDir, "*"+xidSuffix) {
		note := XidNote{path: path}
		stat, ok := readNote(path, &note)
		if !ok || note.Version != xidVersion {
			continue
		}
		note.Seen = time.Unix(stat.Mtim.Unix())
		switch age := time.Since(note.Seen); {
		case note.Boot != procinfo.Boot() || age > MaxXidAge || age < -xidClockSkew:
			_ = note.Remove() // left to its owner or root otherwise
		case note.Device == key:
			notes = append(notes, note)
		}
	}
	return notes
}

// Remove deletes the note, which only its writer and root may do.
func (n XidNote) Remove() error {
	if err := os.Remove(n.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
