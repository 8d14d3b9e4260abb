//go:build linux && cgo

package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// mappedFiles returns the paths of a process's program and libraries.
func mappedFiles(pid int) (paths []string, err error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for line := range strings.Lines(string(maps)) {
		if at := strings.IndexByte(line, '/'); at >= 0 {
			paths = append(paths, strings.TrimSuffix(line[at:], "\n"))
		}
	}
	return paths, err
}

// uncache makes the next program that needs these files read them from disk. Linux may cache a file that was
// just written in pieces of 2 MiB, and then counts all of it as resident, though most is never used.
func uncache(paths []string) error {
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil { // shared memory, or a deleted file
			continue
		}
		_ = f.Sync() // pages that are not yet on disk would stay; a read-only file system has none, and may refuse
		err = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
		if f.Close(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
