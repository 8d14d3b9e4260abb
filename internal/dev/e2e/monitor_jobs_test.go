//go:build linux && cgo

package e2e

import (
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestMonitorManagesSubmittedJobs(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	machine := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	manageJobs(t, machine, startMonitor(t, machine, 120, 30))
}

func TestSSHMonitorManagesSubmittedJobs(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	viewer, far := sshLab(t, "alpha")
	manageJobs(t, far[0].Machine, startMonitor(t, viewer, 120, 30, "--host", "alpha"))
	awaitNoProcesses(t, viewer)
}

func TestTheDemosSweepIsPlotted(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t)
	m := startMonitor(t, machine, 80, 24, "--demo")
	m.see("◆ job 9", "%")
	m.Type("J>p")
	m.see("● 904 0.19")
	m.quit()
}

// manageJobs submits three jobs on host, one at a time, and works on them through the monitor.
func manageJobs(t *testing.T, host *testrig.Machine, m monitor) {
	t.Cleanup(func() {
		host.Run(t, "cancel", "--all")
		host.Run(t, "wait")
	})
	host.Run(t, "submit", "--max-parallel", "1", "--each", "n=1..3", "--", "sh", "-c", `printf '\033[2J\033[31mstep %d\n' $(($0 * 7)); exec sleep 600`, "{n}")
	m.see("cuda:7")
	m.Type("J")
	m.see(">", " 1 ", "● running")
	m.see("│ step 7 ")

	m.Type("jjB")
	m.WaitUntil(t, "job 3 to pass job 2", func(screen string) bool {
		third := strings.Index(screen, "│  3 3 ")
		return third >= 0 && third < strings.Index(screen, "│  2 2 ")
	})
	m.Type("kXy")
	m.see(">", "│  1 1 ", "cancelled")
	m.see("│  3 3 ", "● running")
	m.Type("Wn = 9\r")
	m.see(" 4 9 ", "running")
	m.Type("jP")
	m.see("│  2 2 ", "paused")
	m.Type("E--at-once 2\r")
	m.see("unknown flag")
	m.Type("\x15--max-parallel 2\r")
	m.see("changed job 2")
	m.Type("G")
	m.see("│  2 2 ", "● running")
	m.quit()
}
