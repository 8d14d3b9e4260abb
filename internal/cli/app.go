package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/cli/shellenv"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming/mask"
)

const simulatedMark = "SIMULATED"

// app is what every command shares.
type app struct {
	settings       config.Settings
	demo           bool
	version        string
	stdout, stderr io.Writer
	debug          slog.Handler // nil without --debug
}

// places is where locks and selections are kept.
type places struct{ locks, state, system string }

func (a *app) places() places {
	if !a.demo {
		return places{lockfile.DefaultPath(), selection.UserDir(), selection.SystemDir()}
	}
	// The demo's locks are shared between users like real ones, but never mix with them.
	state := filepath.Join(cmp.Or(selection.UserDir(), lockfile.DefaultPath()+"-demo"), "demo")
	return places{filepath.Clean(lockfile.DefaultPath()) + "-demo", state, state}
}

// inherited returns the environment without what `devtop env` exported.
func inherited() mask.Env { return shellenv.Inherited(mask.ParseEnv(os.Environ())) }

// open returns this machine. The options in more win over the usual ones.
func (a *app) open(more ...devices.Option) *devices.System {
	p := a.places()
	options := []devices.Option{
		devices.WithLockDir(p.locks), devices.WithStateDir(p.state), devices.WithSystemDir(p.system),
		devices.WithEnviron(inherited().List()), devices.WithInUseThreshold(a.settings.InUseThreshold),
		devices.WithLogger(a.logger()),
	}
	if a.settings.NoCounters {
		options = append(options, devices.WithoutCounters())
	}
	if a.demo {
		options = append(options, devices.WithBackend("demo", demo.Backend()), devices.Simulated())
	}
	return devices.Open(append(options, more...)...)
}

// simulated is the mark for JSON results.
func (a *app) simulated() string {
	if a.demo {
		return simulatedMark
	}
	return ""
}

// printLine prints one line of results.
func (a *app) printLine(line string) {
	if a.demo {
		line += " (" + simulatedMark + ")"
	}
	fmt.Fprintln(a.stdout, text.Clean(line))
}

func (a *app) warn(lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(a.stderr, a.prefix()+text.Clean(line))
	}
}

func (a *app) prefix() string {
	if a.demo {
		return "devtop (" + simulatedMark + "): "
	}
	return "devtop: "
}

// printJSON prints value on one line.
func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
