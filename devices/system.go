package devices

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/naming/mask"
	"github.com/devtop/devtop/internal/usage/ledger"
)

// System is a machine's devices, together with the rules for choosing and locking them.
// It is safe for concurrent use.
type System struct {
	host           string
	uid            int
	env            mask.Env
	inUseThreshold uint64
	simulated      bool
	unlimited      bool // as root is
	locks          *lockfile.Dir
	lastGrant      atomic.Int64 // in Unix nanoseconds
	mine           selection.Store
	slurm          func() *slurm.Local
	everyones      selection.Store

	pool *pool
	log  *choiceLog
	// A table forgets the processes that it is not asked for, so a look at one device gets its own.
	processes, onceProcesses procinfo.Table
	process                  processDefault

	surroundings surroundings
	idle         idleMemory
	descents     descents

	mu        sync.Mutex
	idleSince map[string]time.Time // by device key
	held      map[*Lock]struct{}
	excluded  []Device // by SetExcluded
}

// Option configures [Open].
type Option func(*options)

type options struct {
	backends                     map[string]Backend
	lockDir, stateDir, systemDir string
	environ                      []string
	inUseThreshold               uint64
	logger                       *slog.Logger
	simulated, noCounters        bool
}

// WithBackend uses the given back end instead of the registered ones. It may be repeated.
// The CPU is always there.
func WithBackend(name string, b Backend) Option {
	return func(o *options) { o.backends[name] = b }
}

// WithLockDir replaces DEVTOP_LOCK_DIR. Locks exclude only those who use the same directory.
func WithLockDir(dir string) Option { return func(o *options) { o.lockDir = dir } }

// WithStateDir sets where the user's default and exclusions are saved.
func WithStateDir(dir string) Option { return func(o *options) { o.stateDir = dir } }

// WithSystemDir replaces DEVTOP_SYSTEM_DIR, where everyone's exclusions are saved.
func WithSystemDir(dir string) Option { return func(o *options) { o.systemDir = dir } }

// WithEnviron sets the environment, as NAME=value, that visibility masks and a parent's claim
// are read from. The default is the process's.
func WithEnviron(environ []string) Option { return func(o *options) { o.environ = environ } }

// WithInUseThreshold sets how much held memory makes a device in use. The default is 1 GiB.
func WithInUseThreshold(bytes uint64) Option {
	return func(o *options) {
		if bytes > 0 {
			o.inUseThreshold = bytes
		}
	}
}

// WithoutCounters leaves NVIDIA's performance counters alone, for a machine where reading them
// disturbs another tool. Readings such as sm_active_percent are then absent.
func WithoutCounters() Option { return func(o *options) { o.noCounters = true } }

// Simulated marks every snapshot as made up.
func Simulated() Option { return func(o *options) { o.simulated = true } }

// Open returns a System with the CPU and every registered back end. It does no work:
// drivers load when first needed, and their failures show as a snapshot's problems.
func Open(opts ...Option) *System {
	o := options{
		backends: map[string]Backend{}, environ: os.Environ(), inUseThreshold: defaultInUseThreshold,
		lockDir: lockfile.DefaultPath(), stateDir: selection.UserDir(), systemDir: selection.SystemDir(),
	}
	for _, opt := range opts {
		opt(&o)
	}
	if len(o.backends) == 0 {
		for name, factory := range registeredBackends() {
			o.backends[name] = factory()
		}
	}
	o.backends[cpuID] = &cpuBackend{}
	locks, env := ledger.Locks(o.lockDir), mask.ParseEnv(o.environ)
	host, logger := selection.Host(), cmp.Or(o.logger, slog.New(slog.DiscardHandler))
	for _, b := range o.backends {
		if ours, ok := b.(configurable); ok {
			ours.Configure(locks, env, o.noCounters, logger)
		}
	}

	return &System{
		host: host, uid: os.Geteuid(), unlimited: os.Geteuid() == 0, env: env,
		inUseThreshold: o.inUseThreshold, simulated: o.simulated,
		locks: locks, mine: selection.ForUser(o.stateDir, host), everyones: selection.ForSystem(o.systemDir),
		slurm: sync.OnceValue(func() *slurm.Local {
			return slurm.Client{Env: env}.Open(slurmCache{locks})
		}),
		pool: newPool(o.backends, logger), log: &choiceLog{logger: logger, last: map[string]string{}}, held: map[*Lock]struct{}{},
	}
}

// Close releases the System's holds, leaves its leases, and unloads the drivers.
// It does not wait for a driver that hangs.
func (s *System) Close() error {
	var errs []error
	for _, lock := range s.holds() {
		errs = append(errs, lock.Release())
	}
	defer s.processes.Close()
	defer s.surroundings.close()
	defer s.onceProcesses.Close()
	return errors.Join(append(errs, s.pool.close())...)
}

func (s *System) holds() []*Lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.held))
}

// View says what [System.Look] reads. The zero value is a brief look at every device.
type View struct {
	Detail Detail
	// Focus holds the keys of devices to read at [Slow] detail and with their links.
	// The key "cpu" adds all the host's processes.
	Focus []string
	// Live suits a caller that will look again soon. It barely waits for a slow driver, and leaves
	// rates unknown the first time. At [Brief] detail and without Fresh, only load, memory, power and
	// the list of processes are sure to be new. Other readings may be 5 s old.
	Live bool
	// Fresh makes a live look wait until each device has answered or counts as hung. Without it, a
	// slow device shows its previous readings.
	Fresh bool
	// Secondary adds the devices that only OpenCL or Vulkan shows.
	Secondary bool
	// Jobs and HostLoad fill in the snapshot's fields of those names. Their rates are measured from
	// one look to the next. At [Brief] detail they are renewed only every 4 to 8 s, unless a device (for
	// Jobs) or the CPU (for HostLoad) is in Focus. The first live look leaves them out.
	Jobs, HostLoad bool
}

// Snapshot reads every device in full. It fails only if ctx ends or s is closed: a device that does
// not answer is stale, and other trouble is listed in the snapshot's problems.
func (s *System) Snapshot(ctx context.Context) (Snapshot, error) {
	return s.Look(ctx, View{Detail: Full})
}

// Look is [System.Snapshot] with control over what is read.
func (s *System) Look(ctx context.Context, view View) (Snapshot, error) {
	v, err := s.read(ctx, query{View: view, cpuLoad: true, repeated: true})
	if err == nil && !view.Live {
		v, err = s.withClaimedAPIs(ctx, v, query{View: view, repeated: true})
	}
	if err != nil {
		return Snapshot{}, err
	}
	for i := range v.Devices {
		if slices.Contains(view.Focus, v.Devices[i].Key) {
			v.Devices[i].Links = s.pool.links(ctx, v.Devices[i], v.Devices, view.Live)
		}
	}
	s.descents.attribute(v, s.simulated)
	s.idle.recall(s.locks, &v.Snapshot)
	s.addSurroundings(&v.Snapshot, view)
	return v.Snapshot, nil
}
