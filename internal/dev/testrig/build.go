package testrig

import (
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

	"github.com/devtop/devtop/internal/dev/testrig/standin"
)

const module = "github.com/devtop/devtop"

// driverVariable passes the built stand-in to a child test process, or names one built beforehand.
const driverVariable = "DEVTOP_TEST_DRIVER"

// Binary returns the path of devtop, built once per test process, or named by DEVTOP_TEST_BINARY.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("DEVTOP_TEST_BINARY"); path != "" {
		return path
	}
	scratchDir(t)
	must(t, buildBinary())
	return filepath.Join(scratch, "devtop")
}

var buildBinary = sync.OnceValue(func() error {
	path := filepath.Join(scratch, "devtop")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", path, module).CombinedOutput(); err != nil {
		return fmt.Errorf("building devtop: %w\n%s", err, out)
	}
	// go test repeats a cached result unless a file that the test itself looked at has changed.
	dirs, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}", module).Output()
	if err != nil {
		return fmt.Errorf("listing devtop's packages: %w", err)
	}
	for dir := range strings.Lines(string(dirs)) {
		if _, err := os.ReadDir(strings.TrimSpace(dir)); err != nil {
			return err
		}
	}
	return os.Chmod(path, 0o755)
})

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
	scratchDir(t)
	must(t, buildDriver())
	return filepath.Join(scratch, "driver")
}

var buildDriver = sync.OnceValue(func() error {
	dir := filepath.Join(scratch, "driver")
	if err := standin.Build(dir); err != nil {
		return err
	}
	return exec.Command("chmod", "-R", "a+rX", dir).Run()
})

func canLoadDriver() bool {
	info, _ := debug.ReadBuildInfo()
	return runtime.GOOS == "linux" && slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"})
}
