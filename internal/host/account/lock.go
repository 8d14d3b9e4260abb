package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// abandonedAfter is how long a stand-in lock may stay unchanged before its holder counts as dead.
const abandonedAfter = 5 * time.Second

// noLocks lists how file systems say that they have none: Lustre, NFS without its lock daemon,
// FUSE and SMB, and Cray's DVS, which passes on the kernel's own ENOTSUPP.
var noLocks = []error{unix.ENOSYS, unix.ENOLCK, unix.EOPNOTSUPP, unix.ENOTSUP, unix.EINVAL, syscall.Errno(524)}

var flock = unix.Flock

// LockFile waits for the lock at path, which is for moments only, such as one update of a file.
// It also works where the file system has no locks.
func LockFile(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = flock(int(file.Fd()), unix.LOCK_EX); err == nil {
		return func() { file.Close() }, nil
	}
	file.Close()
	if slices.Contains(noLocks, err) {
		return lockByDirectory(path + ".d")
	}
	return nil, fmt.Errorf("locking %s: %w", path, err)
}

// lockByDirectory relies on mkdir, which only one process can win on any file system.
// It times a holder by its own clock, since the file server's may differ.
func lockByDirectory(path string) (unlock func(), err error) {
	var holder, since time.Time
	for ; ; time.Sleep(10 * time.Millisecond) {
		if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
			return func() { os.Remove(path) }, err
		}
		switch info, err := os.Lstat(path); {
		case err != nil:
		case !info.ModTime().Equal(holder):
			holder, since = info.ModTime(), time.Now()
		case time.Since(since) > abandonedAfter:
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
}
