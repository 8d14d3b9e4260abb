package testrig

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// nobody is a uid that every system knows by name.
const nobody = 65534

// As returns the same machine as another uid sees it: its own home, the same locks.
func (m *Machine) As(t testing.TB, uid int) *Machine {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("acting as another user needs root")
	}
	other := m.withHome(t, "home"+strconv.Itoa(uid))
	other.user = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	must(t, other.own(other.Getenv("HOME")))
	return other
}

// Ordinary returns the same machine, used by someone who is not root: whoever runs the tests, or
// nobody in place of root. That user owns the working directory and the home. It skips no test.
func (m *Machine) Ordinary(t testing.TB) *Machine {
	t.Helper()
	if os.Getuid() != 0 {
		return m
	}
	user := m.With()
	user.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	must(t, user.own(m.Dir))
	must(t, filepath.WalkDir(m.Getenv("HOME"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return user.own(path)
	}))
	return user
}

func (m *Machine) own(path string) error {
	if m.user == nil {
		return nil
	}
	return os.Lchown(path, int(m.user.Uid), int(m.user.Gid))
}

// WriteFile writes a file below Dir, and returns its path. The machine's user owns it, with any new
// directories, and anyone may run it.
func (m *Machine) WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	dir := m.Dir
	for part := range strings.SplitSeq(filepath.Dir(name), "/") {
		if dir = filepath.Join(dir, part); os.Mkdir(dir, 0o755) == nil {
			must(t, m.own(dir))
		}
	}
	// If another test forked now, its child would have the file open, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(m.Dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o755))
	must(t, m.own(path))
	return path
}
