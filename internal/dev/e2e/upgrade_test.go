//go:build linux && cgo

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// install puts a copy of devtop in a directory of the machine, and returns its path.
func install(t *testing.T, m *testrig.Machine, dir string) string {
	program, err := os.ReadFile(testrig.Binary(t))
	expectNoError(t, err)
	return m.WriteFile(t, dir+"/devtop", string(program))
}

func TestAWaiterOutlivesItsBinary(t *testing.T) {
	t.Parallel()
	for name, upgrade := range map[string]func(path string) error{
		"removed": os.Remove,
		"replaced by something else": func(path string) error {
			_ = os.Remove(path)
			return os.WriteFile(path, []byte("#!/bin/sh\nexit 9\n"), 0o755)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=1")
			holder := m.Command(t, "run", "--", "sleep", "600")
			expectNoError(t, holder.Start())
			testrig.Eventually(t, "the hold", func() bool { return len(testrig.Device(t, m.Snapshot(t), "cuda:0").Locks) > 0 })
			path := install(t, m, "v1")
			waiter := testrig.StartTerminal(t, m.Program(t, path, "run", "--wait", "--", "sh", "-c", "echo started; read line"), 120, 20)
			testrig.Eventually(t, "the waiter", func() bool { return len(m.Snapshot(t).Waiters) > 0 })
			expectNoError(t, upgrade(path))
			expectNoError(t, holder.Process.Kill())
			_ = holder.Wait()
			waiter.WaitFor(t, "started")
			expect(t, m, 75, "run -- true")
			waiter.Type("\n")
			expectEqual(t, waiter.Wait(t), 0)
		})
	}
}

func TestAHookedShellOutlivesItsBinary(t *testing.T) {
	t.Parallel()
	linked := func(t *testing.T) *testrig.Machine {
		m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=4")
		expect(t, m, 0, "default 1")
		expectNoError(t, os.Mkdir(m.Dir+"/links", 0o755))
		expectNoError(t, os.Symlink(install(t, m, "v1"), m.Dir+"/links/devtop"))
		return m.With("PATH=" + m.Dir + "/links:" + m.Dir + "/v3:/usr/bin:/bin")
	}
	inEveryShell(t, linked, func(t *testing.T, s *hookedShell) {
		dir := s.m.Dir
		expectNoError(t, os.Symlink(testrig.Binary(t), dir+"/next"))
		expectNoError(t, os.Rename(dir+"/next", dir+"/links/devtop"))
		expectNoError(t, os.RemoveAll(dir+"/v1"))
		expect(t, s.m, 0, "default 2")
		s.sees(t, "SHOW", "2")

		expectNoError(t, os.Rename(dir+"/links", dir+"/away"))
		s.sees(t, "SHOW", "2")
		s.sees(t, "SHOW", "2")
		expectEqual(t, strings.Count(s.Screen(), "the program is gone"), 1)

		expectNoError(t, os.Rename(dir+"/away", dir+"/v3"))
		expect(t, s.m, 0, "default 3")
		s.sees(t, "SHOW", "3")
	})
}

func TestAMonitorOutlivesItsBinary(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, monitorPIDs(testrig.Sleeper(t, "python", "train.py")), "NVML_STANDIN_GPUS=1")
	path := install(t, m, "v1")
	screen := monitor{Terminal: testrig.StartTerminal(t, m.Program(t, path, "--interval", "200ms"), 100, 30), t: t}
	screen.see("in use by you, no lock")
	expectNoError(t, os.Remove(path))
	screen.Type("a") // which starts a keeper
	screen.see("cuda:0", "yours")
	screen.quit()
	expectEqual(t, len(testrig.Device(t, m.Snapshot(t), "cuda:0").Locks), 1)
}
