//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
)

// awaitJob returns the job once it is as wanted.
func awaitJob(t *testing.T, m *testrig.Machine, id, what string, wanted func(job.Job) bool) (j job.Job) {
	t.Helper()
	testrig.Eventually(t, "job "+id+" to have "+what, func() bool { j = listedJobs(t, m, id)[0]; return wanted(j) })
	return j
}

func TestARunningJobShowsItsResultsAndOthersSeeOnlyItsEnd(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "", `printf '\r 25%%|##  | 1/4 [20:00<1:00:00, 1200s/it, loss=0.123]'; `+untilTold+`; printf '\nval_loss nan\n'`)
	j := awaitJob(t, m, "1", "a loss and a load", func(j job.Job) bool { return j.Metrics["loss"] == 0.123 && j.MeanUtilizationPercent.Or(-1) >= 0 })
	end := j.EstimatedEnd.Or(time.Time{})
	if left := time.Until(end); j.Progress.Or(0) != 0.25 || left < 55*time.Minute || left > time.Hour+time.Second {
		t.Errorf("it is at %v, with %v left", j.Progress, left)
	}

	startDaemon(t, m.Program(t, "sh", "-c", "exec devtop run --wait -- true"))
	testrig.Eventually(t, "the queue to expect a start at its end", func() bool {
		var queue struct{ Waiters []devices.Waiter }
		printed := expect(t, m, 0, "queue --json")
		expectNoError(t, json.Unmarshal([]byte(printed), &queue))
		expectEqual(t, strings.Contains(printed, `"loss"`), false)
		return len(queue.Waiters) == 1 && queue.Waiters[0].EstimatedStart.Equal(end)
	})

	letEnd(t, m, "1")
	expect(t, m, 0, "wait")
	expectNoError(t, os.Remove(j.Log))
	expect(t, m, 0, "jobs --json", `"metrics":{"loss":0.123,"val_loss":"nan"}`, `"kind":"diverged"`, `"estimated_end":null,"metrics"`, `"state":"done"`)
	expect(t, m, 0, "clean 1")
	left, _ := os.ReadDir(jobStore(m) + "/results")
	expectEqual(t, len(left), 0)
}

func TestResultsOutlastACrash(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "", `echo epoch 1/4 loss 0.9; `+untilTold+`; echo epoch 2/4 loss 0.7; exec sleep 600`)
	j := awaitJob(t, m, "1", "a loss", func(j job.Job) bool { return j.Metrics["loss"] == 0.9 && j.PID.Or(0) > 0 })
	first, _ := procinfo.Find(j.PID.Or(0))
	expectNoError(t, syscall.Kill(first.Parent, syscall.SIGKILL))
	letEnd(t, m, "1")
	awaitJob(t, m, "1", "a loss from its second supervisor", func(j job.Job) bool { return j.Metrics["loss"] == 0.7 })

	killEverything(t, m)
	log, err := os.OpenFile(j.Log, os.O_WRONLY|os.O_APPEND, 0)
	abortOn(t, err)
	_, err = log.WriteString("epoch 3/4 loss 0.5\n") // its last words, which nobody read
	abortOn(t, err)
	expectNoError(t, log.Close())
	j = awaitJob(t, m, "1", "been lost", func(j job.Job) bool { return j.State == job.Lost })
	if j.Metrics["loss"] != 0.5 || j.Progress.Or(0) != 0.75 {
		t.Errorf("it has %v at %v", j.Metrics, j.Progress)
	}
}

func TestTheCauseIsTheErrorThatEndedTheJob(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 4)
	const survived = `echo 'RuntimeError: CUDA out of memory.'; echo step 1 loss 0.5; `
	submitScript(t, m, "", survived+`printf 'Traceback (most recent call last):\n  File "t.py", line 1\nKeyError: lr\nwandb: bye\n'; exit 1`)
	submitScript(t, m, "", survived+`exit 3`)
	submitScript(t, m, "", `echo 'ValueError: caught'; kill -KILL $$`)
	submitScript(t, m, "", `truncate -s 400M /dev/stdout; printf '\nval_loss 0.25\nOSError: after a long line\n'; exit 1`)
	expect(t, m, 1, "wait", "job 1 failed: KeyError: lr\n", "job 2 failed: exit code 3", "job 3 failed: killed by SIGKILL", "job 4 failed: OSError: after a long line")
	expectEqual(t, listedJobs(t, m, "4")[0].Metrics["val_loss"], 0.25)
}
