package account

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ConfigDir returns devtop's directory for settings. See [StateDir].
func ConfigDir() (string, error) { return find("XDG_CONFIG_HOME", ".config") }

// StateDir returns devtop's directory for what it remembers, which need not exist yet.
// It is "" if there is no home, and also, with the reason, if it cannot be entered.
func StateDir() (string, error) { return find("XDG_STATE_HOME", ".local/state") }

func find(variable, usual string) (string, error) {
	base := os.Getenv(variable)
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil
		}
		base = filepath.Join(home, usual)
	}
	dir := filepath.Join(base, "devtop")
	switch _, err := os.Stat(dir + "/."); {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return dir, nil
	case errors.Is(err, syscall.ENOTDIR): // services often have HOME=/dev/null
		return "", nil
	default:
		return "", fmt.Errorf("cannot enter %s (%w)", dir, errors.Unwrap(err))
	}
}
