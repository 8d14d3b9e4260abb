package testrig

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig/release"
)

// ReleasedSource returns a directory with the released commit's files.
// Without the repository's history the test is skipped, or fails under DEVTOP_TEST_STRICT=1.
func ReleasedSource(t testing.TB) string {
	t.Helper()
	dir, err := release.Source()
	if err != nil {
		Missing(t, err.Error())
	}
	return dir
}

// Released returns the path of the released devtop, built once per test process, or named by DEVTOP_TEST_RELEASED.
func Released(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("DEVTOP_TEST_RELEASED"); path != "" {
		return path
	}
	ReleasedSource(t)
	scratchDir(t)
	must(t, buildReleased())
	return filepath.Join(scratch, "released")
}

var buildReleased = sync.OnceValue(func() error { return release.Build(filepath.Join(scratch, "released")) })
