// Package sysfs reads the kernel's small text files under HOST_SYS and HOST_PROC.
// A file that is missing, empty, malformed, unreadable or blocking yields no value.
package sysfs

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxFileBytes   = 64 << 10
	smallFileBytes = 2 << 10
	readTimeout    = 150 * time.Millisecond
)

// Dir is a directory in one of the kernel's trees.
type Dir string

// Sys returns a directory under /sys, or under HOST_SYS if that is set.
func Sys(path ...string) Dir { return Dir(cmp.Or(os.Getenv("HOST_SYS"), "/sys")).Sub(path...) }

// Proc returns a directory under /proc, or under HOST_PROC if that is set.
func Proc(path ...string) Dir { return Dir(cmp.Or(os.Getenv("HOST_PROC"), "/proc")).Sub(path...) }

// Dev returns /dev, or HOST_DEV if that is set.
func Dev() Dir { return Dir(cmp.Or(os.Getenv("HOST_DEV"), "/dev")) }

// Sub returns a directory below d.
func (d Dir) Sub(path ...string) Dir { return Dir(filepath.Join(string(d), filepath.Join(path...))) }

// Name returns the last element of d.
func (d Dir) Name() string { return filepath.Base(string(d)) }

// Has reports whether d has an entry of that name, without opening it.
func (d Dir) Has(name string) bool {
	_, err := os.Stat(string(d.Sub(name)))
	return err == nil
}

// Glob returns the entries below d that match pattern, with card2 before card10.
func (d Dir) Glob(pattern string) []Dir {
	paths, _ := filepath.Glob(string(d.Sub(pattern))) // only a bad pattern fails
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	found := make([]Dir, len(paths))
	for i, path := range paths {
		found[i] = Dir(path)
	}
	return found
}

// Text returns a file's content without the space around it, or "".
func (d Dir) Text(name string) string {
	return strings.TrimSpace(strings.ReplaceAll(readWithTimeout(string(d.Sub(name))), "\x00", ""))
}

// Fact is Text for a file that the kernel answers from memory. Unlike a sensor it gets no deadline,
// since giving up on it under load could wake a card or misdirect a job.
func (d Dir) Fact(name string) string {
	return strings.Trim(string(Read(string(d.Sub(name)), nil, maxFileBytes)), " \t\r\n\x00")
}

// Bytes returns a binary file's content, or nothing.
func (d Dir) Bytes(name string) []byte { return []byte(readWithTimeout(string(d.Sub(name)))) }

// Uint returns the decimal or 0x-prefixed number in a file.
func (d Dir) Uint(name string) (uint64, bool) {
	digits, base := d.Text(name), 10
	if hex, found := strings.CutPrefix(digits, "0x"); found {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	return n, err == nil
}

// Scaled returns the whole number in a file divided by divisor.
func (d Dir) Scaled(name string, divisor float64) (float64, bool) {
	n, err := strconv.ParseInt(d.Text(name), 10, 64)
	return float64(n) / divisor, err == nil
}

// Pairs returns a file's lines, each cut at the first separator.
func (d Dir) Pairs(name, separator string) map[string]string {
	return ParsePairs(d.Text(name), separator)
}

// ParsePairs returns the lines of content, each cut at the first separator.
func ParsePairs(content, separator string) map[string]string {
	pairs := map[string]string{}
	for line := range strings.Lines(content) {
		if key, value, found := strings.Cut(line, separator); found {
			pairs[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return pairs
}

// Unescape returns a path from a table of mounts as it really is.
func Unescape(path string) string {
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(path)
}

// blocked holds the paths with a read that has not returned, so each costs one thread at most.
var blocked sync.Map

func readWithTimeout(path string) string {
	if _, stuck := blocked.Load(path); stuck {
		return ""
	}
	result := make(chan string, 1)
	go func() { result <- string(Read(path, make([]byte, 0, 256), maxFileBytes)) }()
	// In steps, so that time in which this process got no core counts as one of them.
	const steps = 15
	for range steps {
		select {
		case content := <-result:
			return content
		case <-time.After(readTimeout / steps):
		}
	}
	blocked.Store(path, true)
	go func() { <-result; blocked.Delete(path) }()
	return ""
}

// Read returns up to limit bytes of a file in buffer's storage, or nil. It makes one attempt,
// because os.ReadFile polls for ever on sensors that answer EAGAIN.
func Read(path string, buffer []byte, limit int) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	buffer = buffer[:0]
	for len(buffer) < limit {
		buffer = slices.Grow(buffer, 256)
		room := buffer[len(buffer):min(cap(buffer), limit)]
		n, err := unix.Read(fd, room)
		if err != nil {
			return nil
		}
		buffer = buffer[:len(buffer)+n]
		// A small file ends at the first short read, but the kernel's lists come a page at a time.
		if n == 0 || n < len(room) && len(buffer) < smallFileBytes {
			break
		}
	}
	return buffer
}
