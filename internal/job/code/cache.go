package code

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// cacheVersion must rise when the rules of kinds.go or of a listing change.
const cacheVersion = 1

// cache spares reading the files and folders of a project that have not changed. It may be lost.
type cache struct {
	Version int
	Files   map[string]fileState
	Folders map[string]listing
}

// fileState is how a file was found. Its digest is zero if it was not read.
type fileState struct {
	Stamp  stamp
	Digest digest
}

func cacheName(project string) string { return digestOf([]byte(project)).String() }

func (s Store) readCache(project string) (c cache) {
	content, err := os.ReadFile(s.path(cacheDir, cacheName(project)))
	if err != nil || gob.NewDecoder(bytes.NewReader(content)).Decode(&c) != nil || c.Version != cacheVersion {
		return cache{}
	}
	return c
}

func (s Store) writeCache(project string, c cache) {
	var content bytes.Buffer
	if gob.NewEncoder(&content).Encode(c) == nil {
		_ = writeWhole(s.path(cacheDir, cacheName(project)), content.Bytes()) // without it, the next scan reads more
	}
}

// stamp changes when a file does. It is zero for one that cannot be read.
type stamp struct {
	Inode                   uint64
	Size, Modified, Changed int64
	Mode                    fs.FileMode
}

// settled reports whether one more edit would change the stamp: a file system's clock moves in steps.
func (s stamp) settled() bool {
	step := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		step = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.Changed)) > step
}

var errWrongType = errors.New("not a plain file")

// openStamped opens a path of the given type. NFS may answer a bare stat from a cache that is a
// minute old, but not an open.
func openStamped(path string, wanted uint32) (int, stamp, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EINTR) {
		return openStamped(path, wanted)
	} else if err != nil {
		return 0, stamp{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var info unix.Stat_t
	if err = unix.Fstat(fd, &info); err == nil && uint32(info.Mode)&unix.S_IFMT != wanted { //nolint:unconvert // 16 bits on macOS
		err = errWrongType
	}
	if err != nil {
		unix.Close(fd)
		return 0, stamp{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, stamp{info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano(), fs.FileMode(info.Mode).Perm()}, nil
}

func stampOf(path string) (stamp, error) {
	fd, s, err := openStamped(path, unix.S_IFREG)
	if err == nil {
		unix.Close(fd)
	}
	return s, err
}

// readFile never waits for a pipe, and reads at most one byte more than a submission may save.
func readFile(path string) ([]byte, error) { return readStart(path, maxBytes+1) }

func readStart(path string, limit int64) ([]byte, error) {
	fd, s, err := openStamped(path, unix.S_IFREG)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, min(s.Size, limit)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(f, limit))
	return content.Bytes(), err
}

// isAbsent is true of the errors for a path that holds no file.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) ||
		errors.Is(err, unix.ENXIO) || errors.Is(err, errWrongType)
}

// digest returns that of the file which has the stamp now.
func (c cache) digest(path string, s stamp) (digest, error) {
	if known := c.Files[path]; known.Stamp == s {
		return known.Digest, nil
	}
	content, err := readFile(path)
	return digestOf(content), err
}

// inParallel calls do for each number below n, several at once, since a file server is slow to answer.
func inParallel(n int, do func(i int)) {
	const atOnce = 8
	var workers sync.WaitGroup
	for first := range min(n, atOnce) {
		workers.Go(func() {
			for i := first; i < n; i += atOnce {
				do(i)
			}
		})
	}
	workers.Wait()
}
