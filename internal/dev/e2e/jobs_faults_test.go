//go:build linux && cgo

package e2e

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestARebootLeavesRunningJobsLostAndQueuedOnesQueued(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 2)
	submitScript(t, m, "--each i=1..4", `echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 2)
	killEverything(t, m)
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	expect(t, m, 0, "jobs", "2 queued, 2 lost", "2 jobs queued with no runner")
	letEnd(t, m, "all")
	expect(t, m, 1, "wait", "2 done, 2 lost")
	expectEqual(t, expect(t, m, 0, "retry --failed"), "5\n6\n")
	expect(t, m, 0, "wait", "4 done")
}

func TestAJobOutlivesItsRunnerAndItsParent(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "--each i=1..3", `echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 1)
	killAndAwait(t, titled(m, "devtop-runner")[0])
	letEnd(t, m, "1")
	awaitWords(t, m, "started", 2)
	testrig.Eventually(t, "its process to be recorded", func() bool { return listedJobs(t, m, "2")[0].PID.Or(0) > 0 })
	killAndAwait(t, titled(m, "devtop-job")[0])
	expectEqual(t, jobStates(t, m), "done running queued")
	expect(t, m, 75, "run -- true")
	expect(t, m, 0, "cancel 2")
	awaitJobStates(t, m, "done cancelled running")
}

func TestTheQueueGoesOnWhenTheLockDirectoryIsDeleted(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "--each i=1..2", `mkdir alone || exit 9; echo {i} >> started; `+untilTold+"; rmdir alone")
	awaitWords(t, m, "started", 1)
	runner := titled(m, "devtop-runner")[0]
	expectNoError(t, os.Rename(m.Getenv("DEVTOP_LOCK_DIR"), m.Dir+"/deleted"))
	testrig.Eventually(t, "a new runner", func() bool { now := titled(m, "devtop-runner"); return len(now) == 1 && now[0] != runner })
	letEnd(t, m, "all")
	expect(t, m, 0, "wait", "2 done")
}

func TestAFullDiskPausesTheQueueAndLosesNoJob(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	home := m.Getenv("HOME")
	if err := syscall.Mount("tmpfs", home, "tmpfs", 0, "size=1m,mode=700"); err != nil {
		t.Skip("a small disk needs the right to mount:", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(home, syscall.MNT_DETACH) })
	submitScript(t, m, "--each i=1..4", `echo {i} >> started; `+untilTold)
	awaitWords(t, m, "started", 1)
	if os.WriteFile(home+"/ballast", make([]byte, 2<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	expect(t, m, 1, "submit --each i=1..500 -- echo {i}", "nothing was queued", "no space left")
	letEnd(t, m, "all")
	testrig.Eventually(t, "the pause", func() bool { return strings.Contains(m.Run(t, "jobs").Stderr, "no job can start now") })
	expectEqual(t, wordsIn(m, "started"), "1")
	expectNoError(t, os.Remove(home+"/ballast"))
	expect(t, m, 0, "wait", "4 done")
	expectEqual(t, wordsIn(m, "started"), "1 2 3 4")
}

func TestADamagedRecordHarmsOnlyItself(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 3)
	submitScript(t, m, "--each i=1..3", "echo ran{i} >> started")
	expect(t, m, 0, "wait")
	awaitNoProcesses(t, m)
	journal, err := os.ReadFile(jobStore(m) + "/journal")
	expectNoError(t, err)
	// Job 1 loses its command, job 2 all trace of its run, and the sweep one of its two lines.
	for _, part := range []string{"ran1", " start 2 ", " process 2 ", " end 2 ", " submission 1 "} {
		journal = bytes.Replace(journal, []byte(part), make([]byte, len(part)), 1)
	}
	expectNoError(t, os.WriteFile(jobStore(m)+"/journal", append(journal, "0123 half a li"...), 0o600))
	expectEqual(t, submitScript(t, m, "", "true"), "4")
	expect(t, m, 1, "wait", "job 2 was lost", "2 done, 1 lost", "skipped 5 damaged records")
	expectEqual(t, len(strings.Fields(wordsIn(m, "started"))), 3)
	expect(t, m, 0, "clean")
	expectEqual(t, m.Run(t, "jobs").Stderr, "")
}

func TestAJobIsSeenAndCancelledFromAnotherPIDNamespace(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	contained := func(args ...string) testrig.Result {
		return testrig.Finish(t, m.Program(t, testrig.Need(t, "unshare"), append([]string{"--pid", "--fork", "--mount-proc"}, args...)...))
	}
	if contained("true").Code != 0 {
		t.Skip("a PID namespace needs root")
	}
	submitScript(t, m, "", "echo up > started; sleep 600")
	awaitWords(t, m, "started", 1)
	if listed := contained("devtop", "jobs"); !strings.Contains(listed.Stdout, "1 running") {
		t.Errorf("%+v", listed)
	}
	expectEqual(t, contained("devtop", "cancel", "1").Stdout, "cancelled job 1\n")
	awaitNoProcesses(t, m)
}

func TestAJobThatIgnoresTERMIsKilled(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "--grace 200ms", `trap "" TERM; echo up > started; sleep 600`)
	awaitWords(t, m, "started", 1)
	expect(t, m, 0, "cancel 1 --json", `"state":"cancelled"`, `"signal":"SIGKILL"`)
	awaitNoProcesses(t, m)
}
