package devices

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Detail says how much to read from a device.
type Detail int

// The levels of detail. Each includes those before it.
const (
	// Brief is the fields of [Sample] and what health depends on. Extra and Labels may be left out.
	Brief Detail = iota
	// Full is every reading that is quick to take.
	Full
	// Slow adds the readings that block, such as PCIe rates.
	Slow
)

// Backend finds and reads one family of devices. A [System] calls it from many goroutines, with
// at most one Sample in flight per device, and does not wait for a call that hangs.
//
// A back end may also implement [Linker], [Describer], [CacheEmptier] and [SecondaryBackend].
type Backend interface {
	// Probe loads the driver and lists the devices, with at least their IDs. It should ask no device
	// anything, so that one that hangs cannot hide the rest. Its error wraps [ErrAbsent] if the
	// machine just has no such hardware. If one of several drivers fails, it may return both devices
	// and an error. It is called once. Only the back ends that come with devtop are called again after
	// an error with no device, as their driver may load late.
	Probe(ctx context.Context) ([]Info, error)
	// Sample reads a device that Probe listed. The result carries that Info or a fuller one.
	// An error makes the device stale.
	Sample(ctx context.Context, device Info, detail Detail) (Sample, error)
	// Close unloads the driver. It is not called while another call is in flight.
	Close() error
}

// Linker is a back end that knows how its devices are connected.
type Linker interface {
	// Link describes the path between two of its devices, both sampled before. To may be left empty.
	Link(ctx context.Context, from, to Info) (Link, error)
}

// Describer is a back end with static attributes that are too costly to read unasked.
type Describer interface {
	// Attributes returns them under snake_case names, such as "warp_size".
	Attributes(ctx context.Context, device Info) (map[string]int64, error)
}

// CacheEmptier is a back end that can return this process's cached memory to a device.
type CacheEmptier interface {
	EmptyCache(ctx context.Context, device Info) error
}

// SecondaryBackend is a back end for an API, such as OpenCL, that mostly shows devices which
// another back end owns. It is probed only when asked for. A device of it that has another's
// PCI address or key is the same device: it gets no row of its own and shares the lock.
type SecondaryBackend interface {
	// SecondaryType is the type of all its devices.
	SecondaryType() Type
	// Platforms names the API's installed implementations, once Probe has returned.
	Platforms() []string
}

var backends = struct {
	sync.Mutex
	byName map[string]func() Backend
}{byName: map[string]func() Backend{}}

// Register adds a back end to every [System] opened from now on, replacing any of the same name.
// Call it from an init function. The factory must be cheap: drivers load in Probe.
func Register(name string, factory func() Backend) {
	backends.Lock()
	defer backends.Unlock()
	backends.byName[name] = factory
}

func registeredBackends() map[string]func() Backend {
	backends.Lock()
	defer backends.Unlock()
	return maps.Clone(backends.byName)
}

// configurable is one of devtop's own back ends that needs to know of its System. It is told once,
// before Probe: where faults are noted for other processes, the inherited masks, and two options.
type configurable interface {
	Configure(locks *lockfile.Dir, env mask.Env, noCounters bool, logger *slog.Logger)
}
