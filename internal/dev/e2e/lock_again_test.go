//go:build linux && cgo

package e2e

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

func TestAJobLeavesABusyLeaseToTheNotebookOnIt(t *testing.T) {
	t.Parallel()
	m := idleGPUs(t, 2)
	const run = "run -- printenv DEVTOP_DEVICES"
	expect(t, m, 0, "lock 0")
	expectEqual(t, expect(t, m, 0, run), "cuda:0\n")
	m.Control(t, fmt.Sprintf("PROCS=0:%d:65536", testrig.Sleeper(t, "jupyter")))
	expectEqual(t, expect(t, m, 0, run), "cuda:1\n")
	expectEqual(t, expect(t, m, 0, "run --share 10G -- printenv DEVTOP_DEVICES"), "cuda:0\n")
	expect(t, m, 0, "lock", "leased cuda:0")

	expect(t, m.As(t, userA), 0, "lock 1 --wait")
	expectEqual(t, expect(t, m, 0, run, "cuda:0 is in use"), "cuda:0\n")
}

func TestARenewalSaysWhatItChanges(t *testing.T) {
	t.Parallel()
	m := idleGPUs(t, 2)
	expect(t, m, 0, "lock --for 8h --note a --share 20G")
	expect(t, m, 0, "lock --for 1h --note b", "leased 20.0G of cuda:0 for 1h", "sooner (it was until ", `has the note "b" (it was "a")`)
	expectEqual(t, m.Run(t, "lock", "0", "--for", "2h").Stderr, m.Run(t, "lock", "0", "--for", "3h").Stderr)
	holders, _ := readQueue(t, m)
	expectEqual(t, fmt.Sprint(len(holders), holders[0].Note, holders[0].ShareBytes>>30), "1b20")
	expect(t, m, 0, "lock -n 2", "is for the whole device (it was for 20.0G)")

	holders, _ = readQueue(t, m)
	expect(t, m.As(t, userA), 1, "unlock "+holders[0].ShortID, "only they can end it")
	expect(t, m, 0, "unlock "+strings.ToUpper(holders[0].ShortID), "ended your lease on cuda:0,1")
	expect(t, m, 2, "unlock "+holders[0].ShortID, "no lock has the id")
}

func TestLockingAProcessAgainLeavesOneHoldThatUnlockEnds(t *testing.T) {
	t.Parallel()
	m, pid := idleGPUs(t, 4), testrig.Sleeper(t, "ipykernel")
	lock := fmt.Sprint("lock --pid ", pid)
	expect(t, m, 0, lock, "holding cuda:0")
	for range 2 {
		expect(t, m, 0, lock, "holding cuda:0", "has this hold already")
	}
	expectEqual(t, len(lockRecords(m, "")), 1)
	expect(t, m, 0, "unlock --all", "no lease")
	expect(t, m.As(t, userA), 1, "unlock 0", "is held by")
	expect(t, m, 0, "unlock 0", "ended your hold on cuda:0")
	awaitRecords(t, m, "", 0)

	expect(t, m, 0, lock+" 1,2", "holding cuda:1,2")
	expect(t, m, 0, lock+" 2,3", "holding cuda:3 ")
	expect(t, m, 1, "unlock 1", "name all of cuda:1,2")
	expect(t, m, 0, fmt.Sprint("unlock --pid ", pid), "cuda:1,2", "cuda:3")
	awaitRecords(t, m, "", 0)
	expectNoError(t, syscall.Kill(pid, 0))

	job := startJob(t, m, "", reportAndWait)
	job.line()
	expect(t, m, 1, fmt.Sprint("unlock --pid ", job.Process.Pid), "is freed when that ends")
	job.finish()
}

func TestRequestsForOneProcessThatAreServedTogetherLeaveOneHold(t *testing.T) {
	t.Parallel()
	m, pid := idleGPUs(t, 4), testrig.Sleeper(t, "ipykernel")
	expect(t, m.As(t, userA), 0, "lock -n 4")
	var requests []*exec.Cmd
	for range 3 {
		request := m.Program(t, testrig.Binary(t), "lock", "--wait", "--pid", strconv.Itoa(pid))
		expectNoError(t, request.Start())
		requests = append(requests, request)
	}
	awaitRecords(t, m, ".wait", 3)
	expect(t, m.As(t, userA), 0, "unlock")
	for _, request := range requests {
		expectNoError(t, request.Wait())
	}
	expectEqual(t, len(lockRecords(m, ".hold")), 1)
}

func TestATimeLimitEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	m := idleGPUs(t, 1)
	// Its daemon ignores TERM, so the lock must last until KILL.
	job := startJob(t, m, "--time 2s --grace 12s", `trap '' TERM; (setsid sleep 600 & echo $!); trap - TERM; read -r _`)
	daemon, err := strconv.Atoi(job.line())
	expectNoError(t, err)
	running := func() bool {
		_, running := procinfo.Running(daemon)
		return running
	}
	_ = job.Wait()
	expectEqual(t, job.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGTERM)
	expectEqual(t, running(), true)
	expect(t, m, 75, "run -- true")
	expect(t, m, 0, "run --wait -- true")
	expectEqual(t, running(), false)

	expect(t, m, 128+int(syscall.SIGTERM), "run -d cpu --time 1s -- sleep 600", "has run for its --time of 1s")
}
