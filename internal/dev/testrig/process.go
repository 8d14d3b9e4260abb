package testrig

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Sleeper starts a process that does nothing, and returns its PID once it runs. Its command line
// reads as args. It has the stand-in's device file open, is reaped as soon as a signal ends it,
// and ends with the test.
func Sleeper(t testing.TB, args ...string) int {
	t.Helper()
	node, err := os.OpenFile(filepath.Join(scratchDir(t), "nvidiactl"), os.O_CREATE|os.O_RDONLY, 0o644)
	must(t, err)
	defer node.Close()
	// A shell that waits for its script takes any name, and ends if this process is killed.
	cmd := &exec.Cmd{Path: "/bin/sh", Args: []string{cmp.Or(strings.Join(args, " "), "sleeper")}, ExtraFiles: []*os.File{node}}
	script, err := cmd.StdinPipe()
	must(t, err)
	answers, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = script.Write([]byte("echo\n"))
	must(t, err)
	_, err = answers.Read(make([]byte, 1))
	must(t, err)
	reaped := make(chan struct{})
	go func() { _ = cmd.Wait(); close(reaped) }()
	t.Cleanup(func() { _ = cmd.Process.Kill(); <-reaped })
	return cmd.Process.Pid
}

const childVariable = "DEVTOP_TEST_CHILD"

// InChild runs the calling test again in a process of its own, on a new Machine with env, because
// a driver is loaded and configured once per process. It reports whether this is that process:
//
//	if !testrig.InChild(t, "NVML_STANDIN_IDLE=all") {
//		return
//	}
func InChild(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv(childVariable) == t.Name() {
		return true
	}
	m := NewMachine(t, childVariable+"="+t.Name(), driverVariable+"="+NVML(t), "DEVTOP_TEST_STRICT="+os.Getenv("DEVTOP_TEST_STRICT")).With(env...)
	again := Again(t)
	cmd := m.Program(t, again[0], again[1:]...)
	cmd.Dir = "" // where testdata is
	result := Finish(t, cmd)
	Adopt(t, result.Stdout+result.Stderr, result.Code == 0)
	return false
}

// Again returns the command line that runs only the calling test, in a process of its own.
func Again(t *testing.T) []string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return []string{self, "-test.v", "-test.run=" + strings.Join(levels, "/")}
}

// Adopt ends the calling test as the process from Again ended it.
func Adopt(t *testing.T, output string, succeeded bool) {
	t.Helper()
	t.Log(output)
	if succeeded && strings.Contains(output, "--- SKIP: "+t.Name()+" ") {
		t.SkipNow()
	}
	if !succeeded || !strings.Contains(output, "--- PASS: "+t.Name()+" ") {
		t.Error("the test did not pass in its own process")
	}
}
