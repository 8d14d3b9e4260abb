package testrig

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// raced holds the names of the top-level tests that have called Race.
var raced sync.Map

// Race has the calling test, with all its subtests, run a devtop that is built with the race
// detector, if the tests run under -race or DEVTOP_TEST_RACE=1. Call it before starting devtop.
// DEVTOP_TEST_RACE=all does this for every test.
func Race(t testing.TB) { raced.Store(topLevel(t), true) }

func underDetector(t testing.TB) bool {
	_, asked := raced.Load(topLevel(t))
	wanted := os.Getenv("DEVTOP_TEST_RACE")
	return wanted == "all" || asked && (wanted == "1" || builtWith("-race", "true"))
}

func topLevel(t testing.TB) string {
	name, _, _ := strings.Cut(t.Name(), "/")
	return name
}

// raceOptions has each process write its reports to a file, since nobody reads a detached one's
// output, and exit without the detector's usual pause of a second.
func raceOptions(t testing.TB) string {
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(raceDir(scratchDir(t)), topLevel(t))
}

func raceDir(scratch string) string { return filepath.Join(scratch, "races") }

// takeRaceReports returns and deletes the reports of the tests whose names match a glob pattern.
func takeRaceReports(tests string) string {
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(raceDir(scratch), tests+".*"))
	for _, path := range paths {
		report, _ := os.ReadFile(path)
		all.WriteString("--- FAIL: the race detector's report in " + filepath.Base(path) + " (test.pid)\n" + string(report))
		_ = os.Remove(path)
	}
	return all.String()
}
