package testrig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig/standin"
)

const module = "github.com/devtop/devtop"

// These pass what was built to a child test process, or name what was built beforehand.
const (
	binaryVariable = "DEVTOP_TEST_BINARY"
	driverVariable = "DEVTOP_TEST_DRIVER"
)

// Binary returns the path of the devtop that this test runs: see Race, and DEVTOP_TEST_BINARY.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(binaryVariable); path != "" {
		return path
	}
	if underDetector(t) {
		return filepath.Join(built(t, raceProgram), "devtop")
	}
	return filepath.Join(built(t, plainProgram), "devtop")
}

// NVML returns a directory for LD_LIBRARY_PATH that holds the stand-in driver. Driver 470 is in
// its "old", driver 535.54 in its "wide", and one that can only count GPUs in its "bare".
// It skips the test where the stand-in cannot be loaded.
func NVML(t testing.TB) string {
	t.Helper()
	if !canLoadDriver() {
		t.Skip("the stand-in driver needs Linux and cgo")
	}
	if dir := os.Getenv(driverVariable); dir != "" {
		return dir
	}
	return built(t, driver)
}

// Built returns the environment with which a child test process uses what this one has built.
func Built(t testing.TB) []string {
	t.Helper()
	return []string{binaryVariable + "=" + Binary(t), driverVariable + "=" + NVML(t)}
}

var (
	plainProgram = shared("plain", func(dir string) error { return buildProgram(dir) })
	raceProgram  = shared("race", func(dir string) error { return buildProgram(dir, "-race") })
	driver       = shared("driver", buildDriver)
)

func built(t testing.TB, get func() (string, error)) string {
	t.Helper()
	scratchDir(t)
	dir, err := get()
	must(t, err)
	return dir
}

// shared has update bring a directory of build/test up to date, one test process at a time, so that
// only the first does any work. It gives a copy, which every uid can read and no later build changes.
func shared(name string, update func(dir string) error) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		root, err := moduleRoot()
		if err != nil {
			return "", err
		}
		dir := filepath.Join(root, "build", "test", name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return "", err
		}
		lock, err := os.Create(dir + ".lock")
		if err != nil {
			return "", err
		}
		defer lock.Close()
		if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
			return "", err
		}
		if err := update(dir); err != nil {
			return "", err
		}
		own := filepath.Join(scratch, name)
		_, err = output("sh", "-c", `cp -RP "$0" "$1" && chmod -R a+rX "$1"`, dir, own)
		return own, err
	})
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	return output("go", "list", "-m", "-f", "{{.Dir}}", module)
})

// buildProgram links nothing if dir's devtop is up to date, as go build sees to that.
func buildProgram(dir string, flags ...string) error {
	build := slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", filepath.Join(dir, "devtop")}, flags, []string{module})
	if _, err := output("go", build...); err != nil {
		return err
	}
	// go test repeats a cached result unless a file that the test itself looked at has changed.
	packages, err := output("go", "list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}", module)
	if err != nil {
		return err
	}
	for source := range strings.Lines(packages) {
		if _, err := os.ReadDir(strings.TrimSpace(source)); err != nil {
			return err
		}
	}
	return nil
}

// buildDriver compiles nothing if dir was built from today's sources and today's nvml.h.
func buildDriver(dir string) error {
	sources, err := output("go", "list", "-export", "-f", "{{.BuildID}}", module+"/internal/dev/testrig/standin")
	if err != nil {
		return err
	}
	header, err := output("go", "list", "-m", "github.com/NVIDIA/go-nvml")
	if err != nil {
		return err
	}
	stamp := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(sources+header))))
	if _, err := os.Stat(stamp); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := standin.Build(dir); err != nil {
		return err
	}
	return os.WriteFile(stamp, nil, 0o644)
}

func output(program string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%q: %w\n%s", cmd.Args, err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

func canLoadDriver() bool { return runtime.GOOS == "linux" && builtWith("CGO_ENABLED", "1") }

func builtWith(setting, value string) bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: setting, Value: value})
}
