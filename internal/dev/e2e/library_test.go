//go:build linux && cgo

package e2e

import (
	"bufio"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// buildOutsider builds testdata/outsider as another module that depends on this one.
func buildOutsider(t *testing.T, env ...string) string {
	t.Helper()
	const module = "github.com/devtop/devtop"
	dir := t.TempDir()
	root, _ := filepath.Abs("../../..")
	for _, file := range []string{root + "/go.mod", root + "/go.sum", "testdata/outsider/main.go"} {
		content, err := os.ReadFile(file)
		expectNoError(t, err)
		expectNoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module", "example.com/outsider", "-require", module + "@v0.0.0", "-replace", module + "=" + root},
		{"build", "-ldflags=-w"},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GOPROXY=off"), env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return dir + "/outsider"
}

func startOutsider(t *testing.T, m *testrig.Machine, path string) runningJob {
	t.Helper()
	job := runningJob{Cmd: m.Program(t, path)}
	job.input, _ = job.StdinPipe()
	output, _ := job.StdoutPipe()
	job.output, job.Stderr = bufio.NewReader(output), job.Stdout // the library must never print
	expectNoError(t, job.Start())
	return job
}

// answers makes each call and checks how its answer starts.
func (j runningJob) answers(t *testing.T, callsAndAnswers ...string) {
	t.Helper()
	for i := 0; i < len(callsAndAnswers); i += 2 {
		fmt.Fprintln(j.input, callsAndAnswers[i])
		if got := j.line(); !strings.HasPrefix(got, callsAndAnswers[i+1]) || strings.HasPrefix(got, "ok:") {
			t.Errorf("%s: got %s, want %s", callsAndAnswers[i], got, callsAndAnswers[i+1])
		}
	}
}

func answersWithoutADriver(t *testing.T, program runningJob) {
	t.Helper()
	program.answers(t, "usable cuda", "ErrAbsent", "memory cuda:0", "ErrAbsent", "properties cuda:0", "ErrAbsent", "lock cuda:0", "ErrAbsent",
		"locked cuda:0", "ErrAbsent", "opencl", "ErrAbsent", "preferred", "cpu", "empty cuda:0", "ok", "empty cpu", "ok", "watch", "1", "use", "cpu")
}

func TestAnOutsideProgram(t *testing.T) {
	t.Parallel()
	outsider := buildOutsider(t)
	twoIdle := func(t *testing.T) *testrig.Machine { return testrig.NewMachine(t, "NVML_STANDIN_IDLE=2,5") }

	t.Run("links no terminal library and does nothing on import", func(t *testing.T) {
		t.Parallel()
		info, err := buildinfo.ReadFile(outsider)
		expectNoError(t, err)
		expectEqual(t, [2]bool{strings.Contains(info.String(), "go-nvml"), strings.Contains(info.String(), "charmbracelet")}, [2]bool{true, false})
		startOutsider(t, twoIdle(t), outsider).answers(t, "import", "1 false", "watch", "9", "properties cuda:1", "9.0")
	})
	t.Run("holds the saved default until it exits or is killed", func(t *testing.T) {
		t.Parallel()
		m := twoIdle(t)
		expect(t, m, 0, "default 5")
		monitor := testrig.StartTerminal(t, m.Command(t, "--interval", "100ms"), 160, 50)
		for _, killed := range []bool{false, true} {
			monitor.WaitFor(t, "2/8 free")
			program := startOutsider(t, m, outsider)
			program.answers(t, "use", "cuda:5")
			expect(t, m, 0, "queue", "cuda:5", fmt.Sprint("pid ", program.Process.Pid, " ends"), "outsider")
			monitor.WaitFor(t, "outsider")
			if killed {
				expectNoError(t, program.Process.Kill())
			}
			program.finish()
			expect(t, m, 0, "queue", "No device is locked")
		}
	})
	t.Run("shares the machine with other processes", func(t *testing.T) {
		t.Parallel()
		m := twoIdle(t)
		start := func() runningJob { return startOutsider(t, m, outsider) }
		start().answers(t, "lock cpu", "ErrNotLockable", "lock cuda:2", "ok", "lock cuda:2", "ok", "locked cuda:2", "false")
		start().answers(t, "locked cuda:2", "true", "lock cuda:2", "ErrLocked", "set cuda:2", "ok", "use", "cuda:2")
		start().answers(t, "use", "cuda:5", "set cuda:2", "ErrFrozen", "exclude cuda:5", "ok", "set cuda:5", "ok", "use", "cuda:5")
		start().answers(t, "exclude cpu", "ok", "use", "ErrExcluded", "exclude cuda:0", "ok", "set cuda:0", "ErrExcluded", "use", "cpu")
	})
	t.Run("reuses the claim of devtop run", func(t *testing.T) {
		t.Parallel()
		job := startJob(t, twoIdle(t), "-d 5", "exec "+outsider)
		job.answers(t, "use", "cuda:5", "locked cuda:5", "false")
	})
	t.Run("counts OpenCL devices", func(t *testing.T) {
		t.Parallel()
		m, tree := softwareMachine(t)
		installFixtureDrivers(t, tree, "gpu", "")
		startOutsider(t, m, outsider).answers(t, "opencl", "2 2 Fixture CL GPU")
	})
	t.Run("has no driver", func(t *testing.T) {
		t.Parallel()
		if _, err := os.Stat("/dev/nvidiactl"); err == nil {
			t.Skip("this machine has a driver")
		}
		answersWithoutADriver(t, startOutsider(t, twoIdle(t).With("LD_LIBRARY_PATH", "HOST_DEV="+t.TempDir()), outsider))
	})
	t.Run("is built without cgo", func(t *testing.T) {
		t.Parallel()
		answersWithoutADriver(t, startOutsider(t, twoIdle(t).With("HOST_DEV="+t.TempDir()), buildOutsider(t, "CGO_ENABLED=0")))
	})
}
