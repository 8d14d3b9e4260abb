// Package config reads the user's settings file. It never writes it.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/home"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// The limits of the refresh interval, in the file and on the command line.
const (
	MinInterval = 50 * time.Millisecond
	MaxInterval = time.Hour
)

const maxFileBytes = 64 * units.KiB

// Settings holds the values in force.
type Settings struct {
	Interval, Lease time.Duration
	Theme           string
	ASCII           bool
	InUseThreshold  uint64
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
}

// Defaults returns the settings that apply without a file.
func Defaults() Settings {
	return Settings{Interval: time.Second, Lease: 4 * time.Hour, Theme: "default", InUseThreshold: units.GiB, RemotePath: "devtop"}
}

// Dir returns the directory of the settings and themes, or "" if there is no home that can be entered.
func Dir() string {
	dir, _ := home.Config() // the commands warn of that
	return dir
}

// Path returns the settings file, which need not exist, or "" if there is no home.
func Path() string {
	if dir := Dir(); dir != "" {
		return filepath.Join(dir, "config.toml")
	}
	return ""
}

// Load reads the settings file, which may rebind the keys of these actions. The warnings name its
// unknown keys. With an error, which gives the line of the first bad value, the settings are the defaults.
func Load(actions keymap.Table) (s Settings, warnings []string, err error) {
	entries, err := tomlfile.Load(Path(), maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Defaults(), nil, nil
	} else if err != nil {
		return Defaults(), nil, err
	}
	return decode(entries, actions)
}

// CheckInterval returns an error unless d is within the limits of the refresh interval.
func CheckInterval(d time.Duration) error {
	if d < MinInterval || d > MaxInterval {
		return fmt.Errorf("%s is out of range: give %s to %s", units.Typed(d), units.Typed(MinInterval), units.Typed(MaxInterval))
	}
	return nil
}
