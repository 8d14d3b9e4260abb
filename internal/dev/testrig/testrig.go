// Package testrig gives tests the real binary, a stand-in driver, isolated machines and terminals.
package testrig

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// waitTimeout bounds every wait. It is reached only when a test fails, so it suits a loaded machine.
const waitTimeout = 90 * time.Second

// testsPerCore is how many tests run at once for each core, unless -parallel says otherwise.
// They mostly wait.
const testsPerCore = 4

// scratch holds what is built for this test process. Other uids can read it.
var scratch string

// Main is the body of TestMain for a package that uses a Machine, a Sleeper or anything built.
// It fails the run if any process on a Machine has reported a data race.
func Main(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if reports := takeRaceReports("*"); reports != "" {
		fmt.Print(reports)
		code = 1
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func prepare() (err error) {
	flag.Parse()
	DefaultFlag("test.parallel", strconv.Itoa(testsPerCore*runtime.GOMAXPROCS(0)))
	// Under nohup or &, these are ignored, and children would inherit that. They inherit no handler.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	if scratch, err = openDir(); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(raceDir(scratch), 0o755), os.Chmod(raceDir(scratch), 0o777|os.ModeSticky))
}

// DefaultFlag sets one of the parsed flags, unless the command line has.
func DefaultFlag(name, value string) {
	given := false
	flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	if !given {
		_ = flag.Set(name, value)
	}
}

// Slow skips the test under -short.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

func scratchDir(t testing.TB) string {
	t.Helper()
	if scratch == "" {
		t.Fatal("this package needs: func TestMain(m *testing.M) { testrig.Main(m) }")
	}
	return scratch
}

// openDir makes a directory that every uid can enter, with a path short enough for sockets.
func openDir() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "devtop")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Need returns the path of a program. Without it the test is skipped, or fails under DEVTOP_TEST_STRICT=1.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" is not installed")
	}
	return path
}

// Missing skips the test for want of something that CI installs, or fails under DEVTOP_TEST_STRICT=1.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("DEVTOP_TEST_STRICT") == "1" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Eventually waits until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !within(waitTimeout, cond) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// within asks less often as the wait goes on, since asking may start a process, and other tests need the cores.
func within(limit time.Duration, cond func() bool) bool {
	for began := time.Now(); !cond(); {
		waited := time.Since(began)
		if waited > limit {
			return false
		}
		time.Sleep(min(time.Millisecond+waited/3, 500*time.Millisecond))
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
