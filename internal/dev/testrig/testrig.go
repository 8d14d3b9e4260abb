// Package testrig gives tests the real binary, a stand-in driver, isolated machines and terminals.
package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// waitTimeout bounds every wait. It is reached only when a test fails, so it suits a loaded machine.
const waitTimeout = 30 * time.Second

// scratch holds what is built for this test process. Other uids can read it.
var scratch string

// Main is the body of TestMain for a package that uses a Machine, a Sleeper or anything built.
func Main(m *testing.M) {
	var err error
	if scratch, err = openDir(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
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

func within(limit time.Duration, cond func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
