package lockfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// macOS has no public byte lock that can be passed to a keeper, so there are no markers there.

func lockByte(*os.File, int64) error { return errors.ErrUnsupported }

func lockedBytes(*os.File, int64, int64) []int64 { return nil }

func renameNoReplace(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }
