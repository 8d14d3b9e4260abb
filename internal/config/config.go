// Package config reads the settings: the site's file, and over it the user's own. It never writes them.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// The limits of the refresh interval, in the file and on the command line.
const (
	MinInterval = 50 * time.Millisecond
	MaxInterval = time.Hour
)

// Settings holds the values in force.
type Settings struct {
	Interval, Lease time.Duration
	Theme           string
	ASCII           bool
	InUseThreshold  uint64
	// Share is what a run of one GPU takes, or 0 for all of it.
	Share uint64
	// NoCounters is the opposite of gpu_counters.
	NoCounters bool
	// Hosts is what --host all means.
	Hosts      []string
	RemotePath string
	// Notify is a command for sh that is told of events, or "".
	Notify string
	// Columns is nil unless the file chooses the process columns.
	Columns []string
	// Keys holds only the actions that the file rebinds.
	Keys map[string][]string
	// Limits comes from the site's file alone. The library reads and enforces it by itself.
	Limits limits.Limits

	// origins says who set each setting, and each "keys.ACTION". The rest are defaults.
	origins map[string]origin
}

type origin int

const (
	fromDefaults origin = iota
	fromSite
	fromUser
)

// UsualLease is how long a lease lasts unless its user says otherwise.
func (s Settings) UsualLease() time.Duration { return min(s.Lease, cmp.Or(s.Limits.MaxLease, s.Lease)) }

// Defaults returns the settings that apply without a file.
func Defaults() Settings {
	return Settings{Interval: time.Second, Lease: 4 * time.Hour, Theme: "default", InUseThreshold: units.GiB, RemotePath: "devtop"}
}

// Dir returns the directory of the settings and themes, or "" if there is no home that can be entered.
func Dir() string {
	dir, _ := account.ConfigDir() // the commands warn of that
	return dir
}

// Path returns the settings file, which need not exist, or "" if there is no home.
func Path() string {
	if dir := Dir(); dir != "" {
		return filepath.Join(dir, "config.toml")
	}
	return ""
}

// Load reads the settings files, which may rebind the keys of these actions. The warnings name
// unknown keys, and all that is wrong in the site's file, which the user cannot mend. With an error,
// which gives the line of the first bad value in the user's file, the settings are the site's.
func Load(actions keymap.Table) (s Settings, warnings []string, err error) {
	site, warnings := loadSite(actions)
	entries, err := tomlfile.Load(Path(), limits.MaxFileBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return site, warnings, nil
	} else if err != nil {
		return site, warnings, err
	}
	s, ownWarnings, err := decode(entries, actions, site)
	return s, append(warnings, ownWarnings...), err
}

// CheckInterval returns an error unless d is within the limits of the refresh interval.
func CheckInterval(d time.Duration) error {
	if d < MinInterval || d > MaxInterval {
		return fmt.Errorf("%s is out of range: give %s to %s", units.Typed(d), units.Typed(MinInterval), units.Typed(MaxInterval))
	}
	return nil
}
