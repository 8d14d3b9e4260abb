// Package store remembers a user's jobs in a directory that may be on NFS: a journal that only
// grows, the environments and the logs. It takes no file lock there.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

const (
	version = 1
	// roomBytes is what must fit in the store before a job may start.
	roomBytes = 64 << 10
)

// Store is a directory of jobs, which need not exist yet.
type Store struct {
	Dir string
	// Lock keeps all other writers out until unlock is called. Readers need no lock.
	Lock func() (unlock func(), err error)
	// Spool, if set, is a file on another disk for [Writer.Defer].
	Spool string
}

// DirIn returns the store of a host or a cluster with that name, in a folder of a state directory, or "" if that is empty.
func DirIn(state, folder, name string) string {
	if state == "" {
		return ""
	}
	if absolute, err := filepath.Abs(state); err == nil {
		state = absolute
	}
	return filepath.Join(state, folder, url.PathEscape(name))
}

func (s Store) journalPath() string { return filepath.Join(s.Dir, "journal") }
func (s Store) envDir() string      { return filepath.Join(s.Dir, "env") }
func (s Store) logDir() string      { return filepath.Join(s.Dir, "logs") }

// Exists reports whether a job has ever been submitted.
func (s Store) Exists() bool {
	_, err := os.Stat(s.journalPath())
	return s.Dir != "" && !errors.Is(err, fs.ErrNotExist)
}

// LogPath returns the log of an attempt, counted from 1: 17.log, then 17.2.log.
func (s Store) LogPath(id, attempt int) string {
	name := strconv.Itoa(id)
	if attempt > 1 {
		name += "." + strconv.Itoa(attempt)
	}
	return s.logDir() + "/" + name + ".log"
}

// CreateLog fails if the log exists, so that no attempt runs twice even if its record is damaged.
func (s Store) CreateLog(id, attempt int) (*os.File, error) {
	return os.OpenFile(s.LogPath(id, attempt), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
}

// CheckRoom returns an error if a job could not write its log. Only writing shows a quota.
func (s Store) CheckRoom() error {
	if err := os.Mkdir(s.logDir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	probe := filepath.Join(s.logDir(), ".room")
	defer os.Remove(probe)
	return os.WriteFile(probe, make([]byte, roomBytes), 0o600) // NFS reports a full disk on closing
}

// SaveEnv stores an environment, once for all the submissions that have it, and returns its name.
func (w *Writer) SaveEnv(env []string) (string, error) {
	content := []byte(strings.Join(env, "\x00"))
	name := envName(content)
	if _, err := w.store.Env(name); err == nil {
		return name, nil
	}
	dir := w.store.envDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return name, renameio.WriteFile(filepath.Join(dir, name), content, 0o600, renameio.WithTempDir(dir))
}

// Env returns a stored environment.
func (s Store) Env(name string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(s.envDir(), name))
	if err == nil && envName(content) != name {
		err = fmt.Errorf("%s/%s is damaged", s.envDir(), name)
	}
	return strings.Split(string(content), "\x00"), err
}

func envName(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:12])
}
