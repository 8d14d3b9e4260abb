package hostio

import "golang.org/x/sys/unix"

func blockBytes(fs *unix.Statfs_t) uint64 { return uint64(fs.Bsize) }
