package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/account"
)

const (
	machinePath = "/var/tmp/devtop"
	sharedMode  = fs.ModeSticky | 0o777
)

// DefaultPath returns the machine's lock directory. It ignores TMPDIR, since two
// directories would mean two holders.
func DefaultPath() string { return cmp.Or(os.Getenv("DEVTOP_LOCK_DIR"), machinePath) }

// Dir is a lock directory, which need not exist yet. It is safe for concurrent use.
type Dir struct {
	// OnEnd, if set, is told of each accountable lock whose record this Dir removes, except through
	// a [Handle]. OnDead is told of each that a scan finds to be over. Set them before the first use.
	OnEnd, OnDead func(e Entry, end time.Time)

	path string

	mu       sync.Mutex
	watched  map[string]bool // by file name
	released chan struct{}   // closed and replaced when a watched record loses its flock
}

// At returns the lock directory at path.
func At(path string) *Dir {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return &Dir{path: path}
}

// Path returns the directory's absolute path.
func (d *Dir) Path() string { return d.path }

func (d *Dir) fail(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("lock directory %s: %w", d.path, err)
}

// Check returns an error unless the directory is usable or does not exist yet.
func (d *Dir) Check() error {
	info, err := os.Lstat(d.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return d.fail(err)
	}
	uid := int(info.Sys().(*syscall.Stat_t).Uid)
	switch {
	case !info.IsDir():
		return d.fail(fmt.Errorf("not a real directory (it belongs to %s): remove it", account.Name(uid)))
	case info.Mode()&sharedMode == sharedMode:
		return nil
	case d.path != machinePath && uid == os.Geteuid() && info.Mode()&0o022 == 0:
		return nil // a private directory that its owner named, where nobody else can publish
	}
	return d.fail(fmt.Errorf("its mode is %o, not 1777: ask its owner %s to run chmod 1777 on it",
		info.Mode().Perm(), account.Name(uid)))
}

// Ensure creates the directory so that no other user ever sees it with the wrong mode.
func (d *Dir) Ensure() error {
	if _, err := os.Lstat(d.path); !errors.Is(err, fs.ErrNotExist) {
		return d.Check()
	}
	parent := filepath.Dir(d.path)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return d.fail(err)
	}
	sibling, err := os.MkdirTemp(parent, ".devtop-")
	if err != nil {
		return d.fail(err)
	}
	if err = os.Chmod(sibling, sharedMode); err == nil {
		err = renameNoReplace(sibling, d.path)
	}
	if err != nil {
		_ = os.Remove(sibling)
		if !errors.Is(err, fs.ErrExist) {
			return d.fail(err)
		}
	}
	return d.Check()
}

const (
	// DurablePath is where a package or root makes the directory that cleaners of /var/tmp do not reach.
	DurablePath = "/var/lib/devtop-shared"

	demoSuffix = "-demo"
)

// IsDemo reports whether this is the lock directory of the simulated GPUs.
func (d *Dir) IsDemo() bool { return filepath.Base(d.path) == filepath.Base(DefaultPath())+demoSuffix }

// DurableCandidate returns where the durable directory that goes with these locks would be, or "".
// Locks in a place of the user's choosing have one only if DEVTOP_SHARED_DIR names it.
func (d *Dir) DurableCandidate() string {
	switch named := os.Getenv("DEVTOP_SHARED_DIR"); {
	case strings.HasSuffix(d.path, demoSuffix):
		return ""
	case filepath.IsAbs(named):
		return named
	case d.path == machinePath:
		return DurablePath
	}
	return ""
}

// Durable returns the durable directory if it exists and is usable, or else "".
func (d *Dir) Durable() string {
	path := d.DurableCandidate()
	if _, err := os.Lstat(path); err != nil || At(path).Check() != nil {
		return ""
	}
	return path
}

// EnsureSub returns a shared subdirectory, which it makes if need be. It never makes the lock
// directory itself, which whoever removed it wants gone.
func (d *Dir) EnsureSub(name string) (string, error) {
	if _, err := os.Lstat(d.path); err != nil {
		return "", d.fail(err)
	}
	sub := &Dir{path: filepath.Join(d.path, name)}
	return sub.path, sub.Ensure()
}
