//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestALeaseBindsOthersUntilItEnds(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	root := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	a, b := root.As(t, userA), root.As(t, userB)
	expect(t, a, 0, "lock 3 --for 90m --note notebook", "leased cuda:3 for 1h30m")
	expect(t, b, 75, "lock cuda:3", fmt.Sprint(userA), "left): notebook")
	expect(t, b, 1, "unlock 3", "only they can end that")
	expect(t, b, 1, "unlock --force 3", "only root")
	expect(t, a, 0, "lock --for 2d", "leased cuda:3 for 48h")
	expectEqual(t, len(lockRecords(root, "")), 1)

	job := startJob(t, a, "", reportAndWait)
	expectEqual(t, job.line(), "cuda:3")
	expect(t, root, 0, "unlock --force 3")
	expect(t, b, 75, "lock 3", "held by")
	expect(t, a, 1, "unlock 3", "is freed when that ends")
	job.finish()

	expect(t, b, 0, "lock 3 --for 1s --wait")
	expect(t, a, 0, "lock -n 8 --wait --json", `"devices":["cuda:0",`)
}

func TestLockAdoptsARunningJob(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	pid := testrig.Sleeper(t, "python", "train.py")
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=0,1", fmt.Sprint("NVML_STANDIN_PIDS=", pid))
	expect(t, m, 0, fmt.Sprint("lock --pid ", pid), "holding cuda:2")
	expect(t, m, 75, "run -d 2 -- true", fmt.Sprintf("(pid %d) ends", pid))
	expect(t, m, 1, "lock --pid 4194305", "no process")
	expectNoError(t, syscall.Kill(pid, syscall.SIGKILL))
	awaitRecords(t, m, "", 0)
}

func TestFourSharesFitACardAndTheFifthDoesNot(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	for range 4 {
		expectEqual(t, startJob(t, m, "--share 19.5gb", reportAndWait).line(), "cuda:0")
	}
	expect(t, m, 75, "run --share 19.5G -- true", "no room")
	expect(t, m, 75, "run -- true")
}

func TestAWaiterShowsOneLineAndLeavesNothing(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	expect(t, m.As(t, userA), 0, "lock --note thesis")
	terminal := testrig.StartTerminal(t, m.Command(t, "run", "--wait", "--", "true"), 160, 24)
	terminal.WaitFor(t, "#1 in the queue")
	terminal.WaitFor(t, "left): thesis")
	terminal.WaitUntil(t, "the line to be redrawn", func(string) bool { return strings.Count(string(terminal.Raw()), "waiting") > 1 })
	expectEqual(t, strings.Count(string(terminal.Raw()), "\n"), 0)

	var queue struct {
		Holders []devices.Claim
		Waiters []devices.Waiter
	}
	expectNoError(t, json.Unmarshal([]byte(expect(t, m, 0, "queue --json")), &queue))
	expectEqual(t, queue.Holders[0].Note+" "+queue.Waiters[0].Command, "thesis true")
	expect(t, m, 75, "run --timeout 100ms -- true", "#2 in the queue", "timed out after 100ms")

	terminal.Type("\x03")
	expectEqual(t, terminal.Wait(t), 130)
	expectEqual(t, len(lockRecords(m, ".wait")), 0)
}

// queueJobs queues jobs that each log their label and then wait for a line on the shared input.
func queueJobs(t *testing.T, m *testrig.Machine, input, log *os.File, label, flags string, count int) (jobs []*exec.Cmd) {
	t.Helper()
	for range count {
		job := m.Command(t, append(strings.Fields("run --wait "+flags+" -- bash -c"), "echo "+label+"; read -r _")...)
		job.Stdin, job.Stdout = input, log
		expectNoError(t, job.Start())
		jobs = append(jobs, job)
	}
	return jobs
}

// The sweep has every GPU, and more jobs waiting, when a job arrives that needs them all.
func TestALargeJobIsServedAmidASweep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ gpus, uid, before, after, latest int }{
		"a colleague's, queued last": {4, userB, 36, 0, 8},
		"a colleague's, on one GPU":  {1, userB, 9, 0, 2},
		"the same user's, in turn":   {4, userA, 4, 12, 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_GPUS=", c.gpus), "NVML_STANDIN_IDLE=all")
			input, release, err := os.Pipe()
			expectNoError(t, err)
			log, err := os.OpenFile(m.Dir+"/log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
			expectNoError(t, err)
			started := func() []string {
				content, _ := os.ReadFile(log.Name())
				return strings.Fields(string(content))
			}
			sweeper := m.As(t, userA)
			jobs := queueJobs(t, sweeper, input, log, "small", "", c.gpus)
			testrig.Eventually(t, "the first jobs", func() bool { return len(started()) == c.gpus })
			jobs = append(jobs, queueJobs(t, sweeper, input, log, "small", "", c.before)...)
			awaitRecords(t, m, ".wait", c.before)
			jobs = append(jobs, queueJobs(t, m.As(t, c.uid), input, log, "large", fmt.Sprint("-n ", c.gpus), 1)...)
			awaitRecords(t, m, ".wait", c.before+1)
			jobs = append(jobs, queueJobs(t, sweeper, input, log, "small", "", c.after)...)
			awaitRecords(t, m, ".wait", c.before+1+c.after)

			for ended := range jobs {
				// Asking takes a while, in which the small jobs could take a GPU that has fallen free.
				if !slices.Contains(started(), "large") {
					expect(t, m, 75, "run -- true")
				}
				testrig.Eventually(t, "a job to end", func() bool { return len(started()) > ended })
				_, err := release.WriteString("\n")
				expectNoError(t, err)
			}
			for _, job := range jobs {
				expectNoError(t, job.Wait())
			}
			place := slices.Index(started(), "large")
			t.Logf("%d of %d small jobs started before the large one", place, len(jobs)-1)
			if place > c.latest {
				t.Errorf("want at most %d", c.latest)
			}
			awaitRecords(t, m, "", 0)
		})
	}
}

func TestLockFaultsAreNeitherFreeNorBusy(t *testing.T) {
	t.Parallel()
	m := oneIdleGPU(t)
	dir, id := m.Getenv("DEVTOP_LOCK_DIR"), strings.Repeat("a", 32)
	expectNoError(t, syscall.Mkfifo(dir+"/"+id+".hold", 0o666))
	expectNoError(t, os.WriteFile(dir+"/"+id+".wait", []byte("\x00junk"), 0o644))
	expectNoError(t, os.WriteFile(dir+"/notes.txt", nil, 0o644))
	expect(t, m, 0, "run -- true")

	newer := dir + "/" + id + ".lease"
	expectNoError(t, os.WriteFile(newer, []byte(`{"v":2,"expires":9000000000000000000}`), 0o444))
	expect(t, m, 1, "run --wait -- true", "newer devtop")
	expectNoError(t, os.Remove(newer))

	expectNoError(t, os.Chmod(dir, 0o777))
	expect(t, m, 1, "run --wait -- true", "not 1777")
	expect(t, m, 1, "list", "the locks cannot be read")
	expectNoError(t, os.Chmod(dir, 0o777|os.ModeSticky))

	awaitRecords(t, m, "", 2) // the FIFO and the foreign name stay
	full := testrig.Finish(t, m.Program(t, "sh", "-c", `trap '' XFSZ; ulimit -f 0; exec "$0" run -- true`, testrig.Binary(t)))
	expectEqual(t, fmt.Sprint(full.Code, strings.Contains(full.Stderr, "lock directory"), len(lockRecords(m, ""))), "1 true 2")
}
