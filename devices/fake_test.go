package devices_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const gib = 1 << 30

// fake is a back end whose readings a test sets.
type fake struct {
	mu       sync.Mutex
	samples  []devices.Sample
	probeErr error
	onSample func(id string) // may block or panic
	emptied  []string
	closed   atomic.Int32
}

func idle(id string) devices.Sample {
	return devices.Sample{
		Info:               devices.Info{ID: id, Key: "KEY-" + strings.NewReplacer(":", "", "/", "p").Replace(id), Name: "Test card"},
		UtilizationPercent: devices.Known(0.0), MemoryUsedBytes: devices.Known[uint64](0), MemoryTotalBytes: devices.Known[uint64](80 * gib),
		Processes: []devices.Process{},
	}
}

func cards(ids ...string) *fake {
	f := &fake{}
	for _, id := range ids {
		f.samples = append(f.samples, idle(id))
	}
	return f
}

func gpus(n int) *fake {
	var ids []string
	for i := range n {
		ids = append(ids, fmt.Sprint("cuda:", i))
	}
	return cards(ids...)
}

func (f *fake) change(i int, edit func(*devices.Sample)) *fake {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit(&f.samples[i])
	return f
}

func busy(s *devices.Sample) {
	s.UtilizationPercent, s.MemoryUsedBytes = devices.Known(90.0), devices.Known[uint64](20*gib)
}

func labelled(name, value string) func(*devices.Sample) {
	return func(s *devices.Sample) { s.Labels = map[string]string{name: value} }
}

func (f *fake) Probe(context.Context) (found []devices.Info, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.samples {
		found = append(found, s.Info)
	}
	return found, f.probeErr
}

func (f *fake) Sample(_ context.Context, device devices.Info, _ devices.Detail) (devices.Sample, error) {
	if f.onSample != nil {
		f.onSample(device.ID)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.samples[slices.IndexFunc(f.samples, func(s devices.Sample) bool { return s.Key == device.Key })], nil
}

func (f *fake) EmptyCache(_ context.Context, device devices.Info) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.emptied = append(f.emptied, device.ID)
	return nil
}

func (f *fake) Close() error {
	f.closed.Add(1)
	return nil
}

// host is one machine. Each System opened on it stands for a process.
type host struct {
	t       *testing.T
	dir     string
	backend devices.Backend
}

func newHost(t *testing.T, backend devices.Backend) host { return host{t, t.TempDir(), backend} }

func (h host) open(environ ...string) *devices.System {
	return h.openWith(devices.WithEnviron(environ))
}

func (h host) openWith(options ...devices.Option) *devices.System {
	s := devices.Open(append([]devices.Option{
		devices.WithBackend("fake", h.backend), devices.WithEnviron(nil), devices.WithLockDir(h.locks()),
		devices.WithStateDir(filepath.Join(h.dir, "state")), devices.WithSystemDir(filepath.Join(h.dir, "system")),
	}, options...)...)
	s.ObeyLimits()
	h.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (h host) locks() string { return filepath.Join(h.dir, "locks") }

func (h host) records() int {
	entries, _ := os.ReadDir(h.locks())
	return len(slices.DeleteFunc(entries, os.DirEntry.IsDir)) // the ledger is no record
}

func (h host) status(id string) devices.Status {
	h.t.Helper()
	return ok(h.open().Find(h.t.Context(), id))[0]
}

// ok unwraps a call that must succeed.
func ok[T any](value T, err error) T {
	must(err)
	return value
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func device(name string) devices.Device { return ok(devices.Parse(name)) }

func ids(c devices.Choice) string {
	var all []string
	for _, d := range c.Devices {
		all = append(all, d.ID)
	}
	return strings.Join(all, ",")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// fails checks that err matches target and has all the words.
func fails(t *testing.T, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Errorf("got the error %v, want %v", err, target)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}
