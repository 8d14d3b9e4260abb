//go:build linux && cgo

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// ordinaryJobMachine is jobMachine for a user who is not root, and so cannot write what is forbidden.
func ordinaryJobMachine(t *testing.T, gpus int, env ...string) *testrig.Machine {
	return jobMachine(t, gpus, env...).Ordinary(t)
}

// forbidWrites makes a directory act as if its disk were full, until the result is called.
func forbidWrites(t *testing.T, dir string) (allow func()) {
	chmod := func(mode string) { _ = exec.Command("chmod", "-R", mode, dir).Run() } // files come and go meanwhile
	chmod("u-w")
	t.Cleanup(func() { chmod("u+w") })
	return func() { chmod("u+w") }
}

// pidIn returns the number that a job has written to a file.
func pidIn(t *testing.T, m *testrig.Machine, name string) int {
	pid, err := strconv.Atoi(awaitWords(t, m, name, 1))
	expectNoError(t, err)
	return pid
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	testrig.Eventually(t, fmt.Sprint("process ", pid, " to end"), func() bool { _, running := procinfo.Running(pid); return !running })
}

func awaitMessage(t *testing.T, m *testrig.Machine, command, words string) {
	t.Helper()
	testrig.Eventually(t, command+" to say "+words, func() bool {
		result := m.Run(t, strings.Fields(command)...)
		return strings.Contains(result.Stdout+result.Stderr, words)
	})
}

// lockStore keeps all writers out of the machine's jobs, until the result is called.
func lockStore(t *testing.T, m *testrig.Machine) (unlock func()) {
	lock, err := os.Open(jobStore(m) + "/local/journal.lock")
	expectNoError(t, err)
	t.Cleanup(func() { lock.Close() })
	expectNoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	return func() { expectNoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)) }
}

func TestEveryoneWaitsForACommandThatKeepsTheStoreLocked(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "--each i=1,2", `echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 1)
	unlock := lockStore(t, m)
	letEnd(t, m, "all")
	late := testrig.StartTerminal(t, m.Command(t, "submit", "--", "true"), 200, 10)
	late.WaitFor(t, "let it go on with fg")
	expectEqual(t, jobStates(t, m), "running queued")
	unlock()
	expectEqual(t, late.Wait(t), 0)
	expect(t, m, 0, "wait", "3 done")
}

func TestANameThatIsUsedAgainForgetsWhatAWaitHasReported(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	submitScript(t, m, "--name lr", "exit 1")
	awaitJobStates(t, m, "failed")
	submitScript(t, m, "--name lr", "true") // as in a loop, of which the first has failed early
	expect(t, m, 1, "wait lr", "1 done, 1 failed")
	submitScript(t, m, "--name lr --each i=1,2", "true {i}")
	submitScript(t, m, "--after lr", "true")
	expect(t, m, 0, "wait", "3 done")
	expect(t, m, 0, "wait lr", "2 done")
}

func TestAJobOfADeletedStoreGivesItsResultToNoOther(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	submitScript(t, m, "", `echo $PPID > old; until [ -e end-old ]; do sleep 0.05; done`)
	old := pidIn(t, m, "old")
	testrig.Eventually(t, "the store to go", func() bool { return os.RemoveAll(jobStore(m)) == nil })
	expectEqual(t, submitScript(t, m, "", "echo up > new; "+untilTold+"; exit 7"), "1")
	awaitWords(t, m, "new", 1)
	letEnd(t, m, "-old")
	awaitEnd(t, old)
	expectEqual(t, jobStates(t, m), "running")
	letEnd(t, m, "1")
	expect(t, m, 1, "wait", "exit code 7")
}

func TestWhatCannotBeWrittenIsSaidAndStillHolds(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	submitScript(t, m, "--retries 1 --each i=1..3", `echo $$ > pid{i}; echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 2)
	allow := forbidWrites(t, jobStore(m))
	expect(t, m, 0, "cancel 1 3", "the cancellation holds")
	awaitEnd(t, pidIn(t, m, "pid1"))
	letEnd(t, m, "all")
	awaitMessage(t, m, "jobs", "has ended, and will show so")
	expect(t, m, 1, "doctor --check", "permission denied")
	allow()
	awaitJobStates(t, m, "cancelled done cancelled")
	expectEqual(t, len(strings.Fields(wordsIn(m, "started"))), 2)
}

func TestJobsUnderAnotherHostNameAreFoundOrMentioned(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "", "exit 3")
	expect(t, m, 1, "wait")
	awaitNoProcesses(t, m)
	before := filepath.Dir(jobStore(m)) + "/before"
	expectNoError(t, os.Rename(jobStore(m), before))
	expect(t, m, 1, "wait", "job 1 failed")
	expectEqual(t, submitScript(t, m, "", "true"), "2")
	awaitJobStates(t, m, "failed done")
	awaitNoProcesses(t, m)

	expectNoError(t, errors.Join(os.RemoveAll(jobStore(m)), os.Remove(before+"/local"))) // as on another host with this home
	expect(t, m, 0, "jobs", "other host names: before")
	expect(t, m, 0, "wait", "other host names: before")
}

func TestTheQueueOutlivesItsRunnerWithNoCommand(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "--each i=1..3", `echo {i} >> started; `+untilTold)
	for i, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		awaitWords(t, m, "started", i+1)
		expectNoError(t, syscall.Kill(titled(m, "devtop-runner")[0], sig))
		letEnd(t, m, fmt.Sprint(i+1))
	}
	awaitWords(t, m, "started", 3)
}

func TestTheTimeLimitHoldsWhateverBecomesOfTheSupervisor(t *testing.T) {
	t.Parallel()
	const script = `echo $$ > pid; exec sleep 600`
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run("submit "+sig.String(), func(t *testing.T) {
			t.Parallel()
			root, flags := jobMachine(t, 1), "--time 4s"
			if sig == syscall.SIGKILL { // its replacement must know even a limit that the job did not ask for
				putFile(t, root, "system/config.toml", "[limits]\nmax_time = '4s'")
				flags = ""
			}
			m := root.Ordinary(t)
			submitScript(t, m, flags, script)
			pid := pidIn(t, m, "pid")
			testrig.Eventually(t, "its process to be recorded", func() bool { j := listedJobs(t, m, "")[0]; return j.PID.Or(0) > 0 || j.State.Ended() })
			for _, supervisor := range titled(m, "devtop-job") {
				_ = syscall.Kill(supervisor, sig) // on a slow machine the limit may have come first
			}
			awaitEnd(t, pid)
			awaitJobStates(t, m, "timed_out")
		})
		t.Run("run "+sig.String(), func(t *testing.T) {
			t.Parallel()
			m := ordinaryJobMachine(t, 1)
			run := m.Command(t, "run", "--time", "4s", "--", "sh", "-c", script)
			expectNoError(t, run.Start())
			defer func() { _ = run.Wait() }()
			pid := pidIn(t, m, "pid")
			for _, supervisor := range titled(m, "devtop-job") {
				_ = syscall.Kill(supervisor, sig)
			}
			testrig.Eventually(t, "a later command to end the job", func() bool {
				m.Run(t, "jobs")
				_, running := procinfo.Running(pid)
				return !running
			})
		})
	}
}

func TestANewerProgramReplacesAnOlderRunnerAndItsJobsGoOn(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "--each i=1,2", `echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 1)
	old := titled(m, "devtop-runner")[0]
	testrig.Eventually(t, "the runner to be replaced", func() bool {
		expectNoError(t, os.WriteFile(jobStore(m)+"/local/status.json", []byte("{}\n"), 0o600)) // as ffad4f9's runner writes it
		m.Run(t, "jobs")
		_, running := procinfo.Running(old)
		return !running
	})
	letEnd(t, m, "all")
	expect(t, m, 0, "wait", "2 done")
	expectEqual(t, wordsIn(m, "started"), "1 2")
}

func TestNoCommandEndsWellWithItsOutputLost(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	expect(t, m, 0, "default 0")
	for _, command := range []string{"stats", "env", "env --dotenv", "init bash", "default", "jobs", "doctor", "lock --for 1m", "unlock", "--version", "completion fish"} {
		if r := testrig.Finish(t, m.Program(t, "sh", "-c", "devtop "+command+" >/dev/full")); r.Code != 1 || !strings.Contains(r.Stderr, "no space left") {
			t.Errorf("%s: %+v", command, r)
		}
	}
}

func TestAFollowedLogGoesOnAfterItIsEmptied(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "", "seq 1000; "+untilTold+"; echo the result")
	follower := testrig.StartTerminal(t, m.Command(t, "logs", "-f", "1"), 80, 10)
	follower.WaitFor(t, "1000")
	expectNoError(t, os.Truncate(jobStore(m)+"/logs/1.log", 0))
	letEnd(t, m, "1")
	follower.WaitFor(t, "the result")
	expectEqual(t, follower.Wait(t), 0)
	expect(t, m, 0, "jobs --json", `"pid":null`, `"signal":null`, `"retried_as":null`, `"log_bytes":11`)
}
