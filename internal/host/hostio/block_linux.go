package hostio

import "golang.org/x/sys/unix"

// blockBytes is not Bsize, which on some file systems is only the best size for a transfer.
func blockBytes(fs *unix.Statfs_t) uint64 { return uint64(fs.Frsize) }
