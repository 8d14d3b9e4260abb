package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

const journalLock = "journal.lock"

// Channel is how the commands, the runner and the supervisors of the store in that directory reach each other
// on its host. It keeps locks and named pipes in a local directory, since a home on NFS may have neither.
type Channel string

// Store returns the channel's store, which it locks.
func (c Channel) Store() Store {
	return Store{Dir: string(c), Lock: c.lock, Spool: filepath.Join(c.link(), "deferred")}
}

// Identity tells this store from one that is made in its place after it was deleted.
func (c Channel) Identity() string {
	dir, _ := os.Readlink(c.link()) // a store that has gone has none
	return dir
}

// IsHere reports whether the store's local directory is on this machine.
func (c Channel) IsHere() bool {
	_, err := c.existingDir()
	return err == nil
}

// link names the local directory. As it is in the store, all who share the store agree on one,
// whatever their environments say.
func (c Channel) link() string { return filepath.Join(string(c), "local") }

// dir returns the local directory, and makes it if it is missing, as it may be after a reboot.
func (c Channel) dir() (string, error) {
	if err := c.Create(lockfile.At(lockfile.DefaultPath()).Path()); err != nil {
		return "", err
	}
	// Under sudo, root may have another user's home, and must not run that user's jobs.
	if info, err := os.Stat(string(c)); err == nil && os.Geteuid() == 0 && owner(info) != 0 {
		return "", fmt.Errorf("the jobs in %s are another user's: run this without sudo", c)
	}
	dir, err := os.Readlink(c.link())
	if err != nil {
		return "", err
	}
	if _, err = os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		if err = lockfile.At(filepath.Dir(dir)).Ensure(); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%w; to use another directory, remove %s", err, c.link())
	}
	return dir, c.check(dir)
}

// Create makes the store's directory, unless it exists. The local directory gets a name that
// nobody can guess in the lock directory, which is the one place that is known to be local.
func (c Channel) Create(locks string) error {
	if _, err := os.Lstat(c.link()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := os.MkdirAll(string(c), 0o700)
	if err == nil {
		err = os.Symlink(filepath.Join(locks, "jobs-"+rand.Text()), c.link())
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func (c Channel) check(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || info.Mode().Perm() != 0o700 || owner(info) != os.Geteuid()) {
		return fmt.Errorf("%s is not a directory of yours with mode 700; to use another, remove %s", dir, c.link())
	}
	return err
}

// open opens a file of the local directory. Only with O_CREAT does it make the directory.
func (c Channel) open(name string, flags int) (*os.File, error) {
	dir, err := c.existingDir()
	if err != nil && flags&os.O_CREATE != 0 {
		dir, err = c.dir()
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, name), flags|unix.O_NOFOLLOW, 0o600)
}

func (c Channel) existingDir() (string, error) {
	dir, err := os.Readlink(c.link())
	if err != nil {
		return "", err
	}
	return dir, c.check(dir)
}

// lock waits for as long as it takes: a command that was suspended with the lock may go on at any time.
func (c Channel) lock() (unlock func(), err error) {
	file, err := c.flock(journalLock, 0)
	return func() {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // a child that is being started has a copy for a moment
		_ = file.Close()
	}, err
}

// IsLocked reports whether a writer has the store now.
func (c Channel) IsLocked() bool {
	file, err := c.flock(journalLock, unix.LOCK_NB)
	_ = file.Close() // nil is harmless
	return file == nil && err == nil
}

// flock returns the open lock of that name. With LOCK_NB as the flag, that is nil if another has it.
func (c Channel) flock(name string, flag int) (*os.File, error) {
	file, err := c.open(name, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|flag); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
}
