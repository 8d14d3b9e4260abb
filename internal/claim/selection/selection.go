// Package selection stores the saved default device and the exclusions.
package selection

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/devtop/devtop/internal/host/account"
)

const (
	version      = 1
	maxFileBytes = 1 << 20
)

// Entry names a device by its key. ID is what it was called at the time.
type Entry struct {
	Key  string `json:"key"`
	ID   string `json:"id"`
	Note string `json:"note,omitempty"`
	// By and At say who made an exclusion and when.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
}

// Saved is the content of one file.
type Saved struct {
	Version  int     `json:"version"`
	Default  *Entry  `json:"default,omitempty"`
	Excluded []Entry `json:"excluded,omitempty"`
}

// Store is one file, which need not exist yet.
type Store struct {
	Path   string
	public bool
}

// UserDir returns the directory for the user's state, or "" if there is no home that can be entered.
func UserDir() string {
	dir, _ := account.StateDir() // Update gives the reason
	return dir
}

// SystemDir returns the directory for the exclusions that apply to everyone.
func SystemDir() string { return cmp.Or(os.Getenv("DEVTOP_SYSTEM_DIR"), "/etc/devtop") }

// ForUser returns the user's store in dir. Each host has its own, as homes are often shared.
func ForUser(dir, host string) Store {
	if dir == "" {
		return Store{}
	}
	return Store{Path: filepath.Join(dir, url.PathEscape(host)+".json")}
}

// ForSystem returns everyone's store in dir.
func ForSystem(dir string) Store {
	return Store{Path: filepath.Join(dir, "excluded.json"), public: true}
}

// Dir returns the directory that the file is in.
func (s Store) Dir() string { return filepath.Dir(s.Path) }

// Load returns what is saved, which is nothing if the file does not exist.
func (s Store) Load() (Saved, error) {
	file, err := os.Open(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return Saved{}, nil
	} else if err != nil {
		return Saved{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return Saved{}, err
	}
	var saved Saved
	err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &saved)
	switch {
	case saved.Version > version:
		return Saved{}, fmt.Errorf("%s was written by a newer devtop (format %d): upgrade this one", s.Path, saved.Version)
	case err == nil && saved.Version != version:
		err = errors.New("it has no format version")
	}
	if err != nil {
		return Saved{}, fmt.Errorf("%s is damaged (%w): mend or remove it", s.Path, err)
	}
	return saved, nil
}

// Update applies change to what is saved, under a lock, and replaces the file atomically.
func (s Store) Update(change func(*Saved) error) error {
	if s.Path == "" {
		if _, err := account.StateDir(); err != nil {
			return fmt.Errorf("nowhere to save: %w; set HOME or XDG_STATE_HOME", err)
		}
		return errors.New("nowhere to save: set HOME or XDG_STATE_HOME")
	}
	if err := s.makeDir(); err != nil {
		return err
	}
	unlock, err := account.LockFile(s.Path + ".lock")
	if err != nil {
		return err
	}
	defer unlock()

	saved, err := s.Load()
	if err != nil {
		return err
	}
	if err := change(&saved); err != nil {
		return err
	}
	saved.Version = version
	content, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.Path, append(content, '\n'), 0o644,
		renameio.WithTempDir(s.Dir()), renameio.IgnoreUmask())
}

func (s Store) makeDir() error {
	dir := s.Dir()
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil || !s.public {
		return err
	}
	return os.Chmod(dir, 0o755) // root's umask must not hide exclusions from everyone
}

// Host returns this machine's name.
func Host() string {
	host, _ := os.Hostname()
	return cmp.Or(host, "localhost")
}
