// Package local is the [machine.Service] of this host.
package local

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/shellenv"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming/mask"
	"github.com/devtop/devtop/internal/usage/ledger"
)

// Simulated marks all that comes from the demo.
const Simulated = "SIMULATED"

// Options is what a [Machine] needs from the program round it.
type Options struct {
	// Demo gives simulated GPUs, with locks, a selection and jobs of their own.
	Demo    bool
	Version string
	// Settings are the user's. Reload reads them again, for a process that lasts.
	Settings config.Settings
	Reload   func() (_ config.Settings, warnings []string, _ error)
	Warn     func(string)
	// Logger gets the library's messages.
	Logger *slog.Logger
}

// Machine opens nothing until it is used.
type Machine struct {
	Options
	locks, state, systemDir string
	// sweep is set in the demo.
	sweep *demo.Sweep

	mu          sync.Mutex
	system      *devices.System
	here, slurm *manage.Jobs
	// renamed has this machine's jobs from before its name changed. otherHosts names the rest of the home's stores.
	renamed    []*manage.Jobs
	otherHosts []string
}

var _ machine.Service = (*Machine)(nil)

// New returns this host.
func New(o Options) *Machine {
	m := &Machine{Options: o, locks: lockfile.DefaultPath()}
	m.state, m.systemDir = selection.UserDir(), selection.SystemDir()
	if o.Demo { // its locks are shared between users like real ones, but never mix with them
		m.locks = filepath.Clean(m.locks) + "-demo"
		m.state = filepath.Join(cmp.Or(m.state, m.locks), "demo")
		m.systemDir, m.sweep = m.state, demo.NewSweep(m.Locks())
	}
	return m
}

// Inherited returns the environment without what `devtop env` exported.
func Inherited() mask.Env { return shellenv.Inherited(mask.ParseEnv(os.Environ())) }

// Mark returns [Simulated] for the demo, and otherwise "".
func (m *Machine) Mark() string {
	if m.Demo {
		return Simulated
	}
	return ""
}

// Locks returns the lock directory. Any scan may remove a dead lock, so each tells the ledger.
func (m *Machine) Locks() *lockfile.Dir { return ledger.Locks(m.locks) }

// Selections returns where the default and the exclusions are saved.
func (m *Machine) Selections() (mine, everyones selection.Store) {
	return selection.ForUser(m.state, selection.Host()), selection.ForSystem(m.systemDir)
}

// System returns the library's view of the machine, which Close closes.
func (m *Machine) System() *devices.System {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system == nil {
		m.system = m.open()
	}
	return m.system
}

// open returns a view of its own. The options in more win over the usual ones.
func (m *Machine) open(more ...devices.Option) *devices.System {
	options := []devices.Option{
		devices.WithLockDir(m.locks), devices.WithStateDir(m.state), devices.WithSystemDir(m.systemDir),
		devices.WithEnviron(Inherited().List()), devices.WithInUseThreshold(m.Settings.InUseThreshold), devices.WithLogger(m.Logger),
	}
	if m.Settings.NoCounters {
		options = append(options, devices.WithoutCounters())
	}
	if m.Demo {
		options = append(options, devices.WithBackend("demo", m.sweep.Backend()), devices.Simulated())
	}
	return devices.Open(append(options, more...)...)
}

// Close implements [machine.Service].
func (m *Machine) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, jobs := range append([]*manage.Jobs{m.here, m.slurm}, m.renamed...) {
		if jobs != nil {
			jobs.Close()
		}
	}
	if m.system == nil {
		return nil
	}
	return m.system.Close()
}

func (m *Machine) warn(warnings ...string) {
	for _, warning := range warnings {
		m.Warn(warning)
	}
}

// ShowNotices gives the user, once, what was left for them.
func (m *Machine) ShowNotices() {
	for _, n := range m.Locks().TakeNudges("command") {
		m.Warn(NudgeMessage(n))
	}
	for _, notice := range m.Locks().Notices() {
		if notice.Take() {
			// After the message, the time would pass for that of the last thing that it mentions.
			m.Warn("message from " + units.Clock(notice.Time, time.Now()) + ": " + notice.Message)
		}
	}
}
