package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Pipe is a named pipe that one process listens on. It shows that the process is alive, and wakes
// it, even from another PID namespace.
type Pipe struct {
	channel Channel
	name    string
}

// Runner returns the pipe that tells the runner to read the journal.
func (c Channel) Runner() Pipe { return Pipe{c, "runner"} }

// Supervisor returns the pipe for commands to the supervisor of the attempt with that key.
func (c Channel) Supervisor(key string) Pipe { return Pipe{c, "job-" + key} }

// Listen makes the pipe and returns its reading end, which another process may inherit.
func (p Pipe) Listen() (*os.File, error) {
	dir, err := p.channel.dir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, p.name)
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0) // as a writer too, it never reads an end of file
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// HasReader reports whether someone listens.
func (p Pipe) HasReader() bool { return p.write(nil) }

// Notify wakes the listener, and reports whether there is one.
func (p Pipe) Notify() bool { return p.Send(0) }

// Send gives the listener a byte, and reports whether there is one.
func (p Pipe) Send(b byte) bool { return p.write([]byte{b}) }

func (p Pipe) write(data []byte) bool {
	file, err := p.channel.open(p.name, os.O_WRONLY|unix.O_NONBLOCK)
	if err != nil {
		return false
	}
	defer file.Close()
	if len(data) > 0 {
		_ = file.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
		_, _ = file.Write(data) // a full pipe has woken its listener already
	}
	return true
}

// IsSameFile reports whether the pipe's name still leads to the listener, as it does not once its
// directory has been deleted.
func (p Pipe) IsSameFile(listener *os.File) bool {
	named, namedErr := os.Stat(filepath.Join(p.channel.link(), p.name))
	open, openErr := listener.Stat()
	return namedErr == nil && openErr == nil && os.SameFile(named, open)
}

// Remove deletes the pipe, if it is there.
func (p Pipe) Remove() {
	if dir, err := p.channel.existingDir(); err == nil {
		_ = os.Remove(filepath.Join(dir, p.name))
	}
}

// ClaimRunner returns the open lock that makes its holder the only runner, or nil if that is taken.
func (c Channel) ClaimRunner() (*os.File, error) { return c.flock("runner.lock", unix.LOCK_NB) }
