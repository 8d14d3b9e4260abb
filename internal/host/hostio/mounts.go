package hostio

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const maxMounts = 16

// Mount is a file system that a job may fill.
type Mount struct{ Path, Type string }

var storageTypes = []string{
	"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "ntfs3", "exfat", "fuseblk", "virtiofs", "9p",
	"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "wekafs", "panfs", "cifs", "smb3", "fuse.glusterfs", "fuse.sshfs",
}

// Mounts returns / and /dev/shm, where data loaders pass their batches, and then the other storage,
// each file system once. It touches none of them.
func Mounts() (mounts []Mount) {
	if runtime.GOOS == "darwin" {
		return []Mount{{"/", "apfs"}}
	}
	const source, point, kind = 0, 1, 2
	var lines [][]string
	for line := range strings.Lines(read("self/mounts", 16<<20)) {
		if f := strings.Fields(line); len(f) > kind && (slices.Contains([]string{"/", "/dev/shm", "/tmp"}, f[point]) ||
			slices.Contains(storageTypes, f[kind]) && !hasPrefix(f[point], "/boot", "/etc/", "/usr/", "/run/", "/dev/", "/var/lib/", "/var/snap/")) {
			lines = append(lines, f)
		}
	}
	order := func(f []string) int {
		if f[point] == "/dev/shm" {
			return len("/") + 1
		}
		return len(f[point])
	}
	slices.Reverse(lines) // a later mount hides an earlier one at the same place
	slices.SortStableFunc(lines, func(a, b []string) int {
		return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a[point], b[point]))
	})
	seen := map[string]bool{}
	for _, f := range lines {
		if !seen["at "+f[point]] && (!seen[f[source]] || f[kind] == "tmpfs") && len(mounts) < maxMounts {
			mounts = append(mounts, Mount{sysfs.Unescape(f[point]), f[kind]})
			seen[f[source]] = true
		}
		seen["at "+f[point]] = true
	}
	return mounts
}

// Room is the size of a file system and what an ordinary user may still write, in bytes.
type Room struct{ Total, Free uint64 }

// RoomAt returns the zero Room if it cannot be read. It blocks for as long as the file system's server is away.
func RoomAt(path string) Room {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return Room{}
	}
	return Room{fs.Blocks * blockBytes(&fs), fs.Bavail * blockBytes(&fs)}
}
