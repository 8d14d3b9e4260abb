//go:build linux && cgo

package nvidia

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/naming/mask"
)

func TestMain(m *testing.M) { testrig.Main(m) }

// release selects one of the stand-in's drivers: ".", "old", "wide" or "bare".
func release(t *testing.T, name string) string {
	return "LD_LIBRARY_PATH=" + filepath.Join(testrig.NVML(t), name)
}

// machine is a probed back end.
type machine struct {
	*backend
	t     *testing.T
	infos []devices.Info
}

func probe(t *testing.T) machine {
	t.Helper()
	b := newBackend().(*backend)
	b.Configure(lockfile.At(lockfile.DefaultPath()), mask.ParseEnv(os.Environ()), false, slog.Default())
	return machine{b, t, backendtest.Probe(t, b)}
}

func (m machine) read(index int, detail devices.Detail) devices.Sample {
	m.t.Helper()
	s, err := m.Sample(m.t.Context(), m.infos[index], detail)
	if err != nil {
		m.t.Fatal(err)
	}
	return s
}

// traced must be called before the driver starts. Its result lists the calls since it was last asked.
func traced(t *testing.T) func() []string {
	path, seen := filepath.Join(t.TempDir(), "trace"), 0
	t.Setenv("NVML_STANDIN_TRACE", path)
	return func() []string {
		trace, _ := os.ReadFile(path) // absent until the first call
		calls := strings.Fields(string(trace[seen:]))
		seen = len(trace)
		return calls
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func mentions(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want one with %q", err, words)
	}
}

// controlled must be called before the driver starts. Its result replaces the stand-in's control file.
func controlled(t *testing.T) func(words ...string) {
	path := filepath.Join(t.TempDir(), "control")
	t.Setenv("NVML_STANDIN_CONTROL", path)
	return func(words ...string) { testrig.WriteControl(t, path, words...) }
}

// until samples a GPU until cond holds, and returns that sample.
func (m machine) until(index int, what string, cond func(devices.Sample) bool) (s devices.Sample) {
	m.t.Helper()
	testrig.Eventually(m.t, what, func() bool { s = m.read(index, devices.Brief); return cond(s) })
	return s
}

func has(name string) func(devices.Sample) bool {
	return func(s devices.Sample) bool { _, known := s.Extra[name]; return known }
}
