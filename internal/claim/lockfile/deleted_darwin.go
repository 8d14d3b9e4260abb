package lockfile

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// macOS has no public byte lock that can be passed to a keeper, so holds have no markers there.

func lockByte(*os.File, int64) {}

func lockedBytes(*os.File, int64, int64) []int64 { return nil }

func creationTime(path string) (time.Time, bool) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return time.Unix(stat.Btim.Unix()), err == nil
}
