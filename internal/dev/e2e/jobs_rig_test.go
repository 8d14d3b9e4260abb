//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
)

// untilTold is a job's script that runs until the test calls letEnd for it.
const untilTold = `until [ -e end$DEVTOP_JOB_ID ] || [ -e endall ]; do sleep 0.15; done`

// jobMachine returns a machine with so many idle GPUs, on which nothing outlives the test.
func jobMachine(t *testing.T, gpus int, env ...string) *testrig.Machine {
	testrig.Race(t)
	m := machineWithDevtop(t, append([]string{fmt.Sprint("NVML_STANDIN_GPUS=", gpus), "NVML_STANDIN_IDLE=all"}, env...)...)
	t.Cleanup(func() { killEverything(t, m) })
	return m
}

// killEverything ends a machine's processes as a power cut would: none sees another end.
func killEverything(t *testing.T, m *testrig.Machine) {
	testrig.Eventually(t, "the machine's processes to end", func() bool {
		pids := processesOf(m)
		for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, sig)
			}
		}
		return len(pids) == 0
	})
}

func titled(m *testrig.Machine, title string) []int {
	return slices.DeleteFunc(processesOf(m), func(pid int) bool { return procinfo.Title(pid) != title })
}

// submitScript submits a script for sh, and returns the ids with spaces between them.
func submitScript(t *testing.T, m *testrig.Machine, flags, script string) string {
	t.Helper()
	result := m.Run(t, append(strings.Fields("submit "+flags), "--", "sh", "-c", script)...)
	if result.Code != 0 {
		t.Fatalf("submit %s: %+v", flags, result)
	}
	return strings.Join(strings.Fields(result.Stdout), " ")
}

func listedJobs(t *testing.T, m *testrig.Machine, args string) []job.Job {
	t.Helper()
	var listing job.Listing
	expectNoError(t, json.Unmarshal([]byte(expect(t, m, 0, "jobs --all --json "+args)), &listing))
	return listing.Jobs
}

func jobStates(t *testing.T, m *testrig.Machine) string {
	t.Helper()
	var states []string
	for _, j := range listedJobs(t, m, "") {
		states = append(states, string(j.State))
	}
	return strings.Join(states, " ")
}

func awaitJobStates(t *testing.T, m *testrig.Machine, want string) {
	t.Helper()
	var got string
	defer func() {
		if got != want {
			t.Log("the jobs are:", got)
		}
	}()
	testrig.Eventually(t, "the jobs to be: "+want, func() bool { got = jobStates(t, m); return got == want })
}

func letEnd(t *testing.T, m *testrig.Machine, which string) { putFile(t, m, "end"+which, "") }

// wordsIn returns the words of a file in the machine's directory, with spaces between them.
func wordsIn(m *testrig.Machine, name string) string {
	content, _ := os.ReadFile(filepath.Join(m.Dir, name))
	return strings.Join(strings.Fields(string(content)), " ")
}

func awaitWords(t *testing.T, m *testrig.Machine, name string, count int) string {
	t.Helper()
	testrig.Eventually(t, fmt.Sprint(count, " words in ", name), func() bool { return len(strings.Fields(wordsIn(m, name))) >= count })
	return wordsIn(m, name)
}

func jobStore(m *testrig.Machine) string {
	host, _ := os.Hostname()
	return m.Getenv("XDG_STATE_HOME") + "/devtop/jobs/" + host
}
