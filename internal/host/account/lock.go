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

// LockFile waits for the lock at path.
func LockFile(path string) (unlock func(), err error) {
	if unlock, err = lockByFile(path); lacksLocks(err) {
		return lockByDirectory(path + ".d")
	}
	return unlock, err
}

// LockAcrossHosts is LockFile for what several hosts write. On GPFS, and on Lustre with localflock, flock
// succeeds but keeps out only the same host.
func LockAcrossHosts(path string) (unlock func(), err error) {
	unlockFile, err := lockByFile(path)
	if lacksLocks(err) {
		unlockFile = func() {}
	} else if err != nil {
		return nil, err
	}
	unlockDirectory, err := lockByDirectory(path + ".d")
	switch {
	case errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT): // the caller may be about to make room
		return unlockFile, nil
	case err != nil:
		unlockFile()
		return nil, err
	}
	return func() { unlockDirectory(); unlockFile() }, nil
}

func lacksLocks(err error) bool {
	return slices.ContainsFunc(noLocks, func(refusal error) bool { return errors.Is(err, refusal) })
}

func lockByFile(path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { file.Close() }, nil
}

// lockByDirectory relies on mkdir, which only one process can win on any file system.
// It times a holder by its own clock, since the file server's may differ.
func lockByDirectory(path string) (unlock func(), err error) {
	var holder, since time.Time
	for ; ; time.Sleep(10 * time.Millisecond) {
		if err := os.Mkdir(path, 0o700); err == nil {
			return keepFresh(path), nil
		} else if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		switch info, err := freshStat(path); {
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

// freshStat opens the file, since only then does NFS ask its server again.
func freshStat(path string) (fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

// keepFresh shows that the lock's holder lives, until it unlocks.
func keepFresh(path string) (unlock func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(abandonedAfter / 5); ; {
			select {
			case <-done:
				return
			case now := <-tick:
				_ = os.Chtimes(path, now, now) // tried again in a moment
			}
		}
	}()
	return func() { close(done); os.Remove(path) }
}
