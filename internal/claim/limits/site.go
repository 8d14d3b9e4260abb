package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
)

// MaxFileBytes is the size limit of a settings file.
const MaxFileBytes = 64 * units.KiB

// Site is the settings file for everyone on a machine.
type Site struct {
	Path string
	// Entries is empty if there is no such file.
	Entries []tomlfile.Entry
	// Trusted says that root owns the file and nobody else can write it.
	Trusted bool
}

// Path returns the site's file in the system directory.
func Path(systemDir string) string { return filepath.Join(systemDir, "config.toml") }

// Open reads the site's file in the system directory.
func Open(systemDir string) (Site, error) {
	s := Site{Path: Path(systemDir)}
	file, err := os.OpenFile(s.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return s, err
	} else if !info.Mode().IsRegular() {
		return s, fmt.Errorf("%s is not a plain file", s.Path)
	}
	s.Trusted = info.Sys().(*syscall.Stat_t).Uid == 0 && info.Mode()&0o022 == 0
	s.Entries, err = tomlfile.Read(file, s.Path, MaxFileBytes)
	return s, err
}

// Load returns the limits that the system directory sets. An error never means that there are none.
func Load(systemDir string) (Limits, error) {
	site, err := Open(systemDir)
	if err != nil {
		return Limits{}, err
	}
	l, _, err := site.Limits() // the commands give the warnings
	return l, err
}
