package lockfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func lockByte(file *os.File, offset int64) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1})
}

// lockedBytes returns the offsets from start and below end that have a lock of one byte on them.
func lockedBytes(file *os.File, start, end int64) []int64 {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: start, Len: end - start}
	if start >= end || unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK || lock.Len != 1 {
		return nil
	}
	// The kernel names any one lock in the range, so both sides of it may have more.
	return append(append(lockedBytes(file, start, lock.Start), lock.Start), lockedBytes(file, lock.Start+1, end)...)
}

func renameNoReplace(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EINVAL) {
		// Old kernels lack the flag. A plain rename replaces only an empty directory, which holds no claim.
		return os.Rename(from, to)
	}
	return err
}
