//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestMonitorRestoresTheTerminalAfterASignal(t *testing.T) {
	t.Parallel()
	for sig, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129, syscall.SIGQUIT: 2} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			m := startMonitor(t, testrig.NewMachine(t, "NVML_STANDIN_FAULT=hang:2"), 80, 24)
			m.see("cuda:2", "stale")
			if err := syscall.Kill(m.pid, sig); err != nil {
				t.Fatal(err)
			}
			if code := m.Wait(t); code != want {
				t.Errorf("exit code %d, want %d", code, want)
			}
			m.Restored(t)
		})
	}
}

func TestMonitorQuitsOnCtrlCInAPromptAndSendsNoQuery(t *testing.T) {
	t.Parallel()
	m := startMonitor(t, testrig.NewMachine(t), 80, 24)
	m.Type("/")
	m.see("filter:")
	m.Type("\x03")
	if code := m.Wait(t); code != 0 {
		t.Errorf("exit code %d", code)
	}
	m.Restored(t)
	if query := regexp.MustCompile(`\x1b[\]P]|\x1b\[[0-9>?]*([cnqt]|\$p)`).Find(m.Raw()); query != nil {
		t.Errorf("it asked %q", query)
	}
}

func TestMonitorEndsWithItsTerminal(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"by SIGHUP": `exec "$0" --interval 1h`, "with SIGHUP ignored": `trap "" HUP; exec "$0" --interval 1h`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			terminal := testrig.StartTerminal(t, testrig.NewMachine(t).Program(t, "sh", "-c", script, testrig.Binary(t)), 80, 24)
			terminal.WaitFor(t, "cuda:7")
			terminal.Hangup()
			if code := terminal.Wait(t); code != 1 && code != 129 {
				t.Errorf("exit code %d", code)
			}
		})
	}
}

// tty opens the monitor's side of its terminal.
func (m monitor) tty() *os.File {
	tty, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", m.pid), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { tty.Close() })
	return tty
}

func TestMonitorActsAndQuitsWhileItsOutputIsBlocked(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t)
	m := startMonitor(t, machine, 80, 24)
	m.see("cuda:7")
	if err := unix.IoctlSetInt(int(m.tty().Fd()), unix.TCXONC, unix.TCOOFF); err != nil {
		t.Fatal(err)
	}
	m.Type("jdq")
	testrig.Eventually(t, "the monitor to end", func() bool { return syscall.Kill(m.pid, 0) != nil })
	if !testrig.Device(t, machine.Snapshot(t), "cuda:1").Default {
		t.Error("the keys did nothing")
	}
}

// monitorSuspended returns a shell whose only job is a stopped monitor.
func monitorSuspended(t *testing.T) *testrig.Terminal {
	t.Helper()
	machine := testrig.NewMachine(t, "PS1=ready>")
	terminal := testrig.StartTerminal(t, machine.Program(t, testrig.Need(t, "bash"), "--norc", "--noediting", "-i"), 80, 24)
	terminal.Type(testrig.Binary(t) + "\n")
	terminal.WaitFor(t, "cuda:7")
	terminal.Type("\x1a")
	terminal.WaitFor(t, "Stopped")
	terminal.Restored(t)
	return terminal
}

func TestMonitorSuspendsToTheShellAndComesBack(t *testing.T) {
	t.Parallel()
	terminal := monitorSuspended(t)
	terminal.Type("bg; sleep 0.1; fg; exit\n")
	terminal.WaitFor(t, "cuda:7")
	terminal.Type("q")
	if code := terminal.Wait(t); code != 0 {
		t.Errorf("exit code %d", code)
	}
	terminal.Restored(t)
}

func TestMonitorCarriesOnAfterCtrlZWithNoShell(t *testing.T) {
	t.Parallel()
	m := startMonitor(t, testrig.NewMachine(t), 80, 24)
	m.see("cuda:7")
	m.Type("\x1a")
	testrig.Eventually(t, "it to come back", func() bool { return strings.Count(string(m.Raw()), "\x1b[?1049h") > 1 })
	m.see("cuda:7")
	m.quit()
}

func TestMonitorPrintsTheListWhereItCannotDraw(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t)
	for _, script := range []string{`"$0" | cat`, `TERM=dumb "$0"`} {
		terminal := testrig.StartTerminal(t, machine.Program(t, "sh", "-c", script, testrig.Binary(t)), 200, 24)
		if code, out := terminal.Wait(t), string(terminal.Raw()); code != 0 || strings.Count(out, "cuda:7") != 1 || strings.Contains(out, "\x1b") {
			t.Errorf("%s: exit code %d with %q", script, code, out)
		}
	}
}

func TestMonitorCanBeKilledWhileSuspended(t *testing.T) {
	t.Parallel()
	terminal := monitorSuspended(t)
	terminal.Type("kill %1; while kill -0 $(jobs -p) 2>/dev/null; do sleep 0.1; jobs >/dev/null; done; exit 0\n")
	terminal.Wait(t)
	terminal.Restored(t)
}

func TestMonitorRepaintsOnCtrlL(t *testing.T) {
	t.Parallel()
	m := startMonitor(t, testrig.NewMachine(t), 80, 24)
	m.see("cuda:7")
	if _, err := m.tty().WriteString("\x1b[2J\x1b[6;1Hbroadcast"); err != nil {
		t.Fatal(err)
	}
	m.see("broadcast")
	m.Type("\x0c")
	m.see("cuda:1", "90%")
	m.quit()
}
