package lockfile

import (
	"os"
	"path/filepath"
	"strings"
)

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
