//go:build linux && cgo

package e2e

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"regexp"
	"strconv"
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
func awaitFirstJob(t *testing.T, m *testrig.Machine, what string, wanted func(job.Job) bool) (j job.Job) {
	t.Helper()
	testrig.Eventually(t, "job 1 to have "+what, func() bool { j = listedJobs(t, m, "1")[0]; return wanted(j) })
	return j
}

func TestARunningJobShowsItsResultsAndOthersSeeOnlyItsEnd(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "", `printf '\r 25%%|##  | 1/4 [20:00<1:00:00, 1200s/it, loss=0.123]'; `+untilTold+`; printf '\nval_loss nan\n'`)
	j := awaitFirstJob(t, m, "a loss and a load", func(j job.Job) bool { return j.Metrics["loss"] == 0.123 && j.MeanUtilizationPercent.Or(-1) >= 0 })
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
	j := awaitFirstJob(t, m, "a loss", func(j job.Job) bool { return j.Metrics["loss"] == 0.9 && j.PID.Or(0) > 0 })
	first, _ := procinfo.Find(j.PID.Or(0))
	expectNoError(t, syscall.Kill(first.Parent, syscall.SIGKILL))
	letEnd(t, m, "1")
	awaitFirstJob(t, m, "a loss from its second supervisor", func(j job.Job) bool { return j.Metrics["loss"] == 0.7 })

	killEverything(t, m)
	log, err := os.OpenFile(j.Log, os.O_WRONLY|os.O_APPEND, 0)
	abortOn(t, err)
	_, err = log.WriteString("epoch 3/4 loss 0.5\n") // its last words, which nobody read
	abortOn(t, err)
	expectNoError(t, log.Close())
	j = awaitFirstJob(t, m, "been lost", func(j job.Job) bool { return j.State == job.Lost })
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

// sweepScript prints three epochs. A rate of 1 diverges, and one of 2 fails.
const sweepScript = `for e in 1 2 3; do
	printf '\r 50%%|#  | 1/2 [00:01<00:01, 1it/s]\r\033[K'
	case $1$e in 1[23]) v=nan;; 22) echo "ValueError: =too fast"; exit 1;; *) v=$1$e;; esac
	echo "Epoch $e/3 loss 0.$e val_loss $v"
done`

func TestASweepIsATableOfExperiments(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 4)
	putFile(t, m, "home/.config/devtop/config.toml", "notify = 'echo $DEVTOP_MESSAGE >> "+m.Dir+"/told'")
	putFile(t, m, "train", sweepScript)
	expect(t, m, 0, "submit --name lr --each lr=1,0.5,2,0.1 -- ./train {lr}")
	expect(t, m, 1, "wait lr", "job 1 (lr) is done: diverged at 66%", "job 3 (lr) failed: ValueError: =too fast", "best: job 4 (lr=0.1), with val_loss 0.13")
	testrig.Eventually(t, "notify to name the best job", func() bool { return strings.Contains(wordsIn(m, "told"), "1 failed; best: job 4") })

	table := func(args string) string {
		printed := regexp.MustCompile(` \d+[sm] `).ReplaceAllString(expect(t, m, 0, args), " TIME ")
		return regexp.MustCompile(` +`).ReplaceAllString(printed, " ")
	}
	expectEqual(t, table("jobs lr --sort Val-Loss"), `ID lr STATE PROGRESS loss val_loss RESULT
 4 0.1 done TIME 0.3 0.13
 2 0.5 done TIME 0.3 0.53
 3 2 failed TIME 0.1 21 ValueError: =too fast
 1 1 done TIME 0.3 nan diverged at 66%
3 done, 1 failed
`)
	ids := func(args string) (ids string) {
		for _, j := range listedJobs(t, m, args) {
			ids += strconv.Itoa(j.ID)
		}
		return ids
	}
	for args, want := range map[string]string{"--sort val_loss --reverse": "3241", "--sort lr": "4213", "--reverse": "4321", "--state Failed,running": "3"} {
		expectEqual(t, ids(args), want)
	}
	expect(t, m, 2, "jobs --sort los", "no job has los", "val_loss")
	expect(t, m, 2, "jobs --state broken", "timed_out")
	expect(t, m, 0, "jobs 1", "lr=1", "val_loss     nan", "100%")
	expect(t, m, 0, "jobs --csv", "id,name,state,lr,loss,val_loss,progress,seconds,reason,command,host\n1,lr,done,1,0.3,nan,1,", ",'./train 0.1,")

	history, err := csv.NewReader(strings.NewReader(expect(t, m, 0, "jobs 1 --history"))).ReadAll()
	abortOn(t, err)
	var columns []string
	for _, row := range history {
		columns = append(columns, row[3], row[5], row[6])
	}
	expectEqual(t, strings.Join(columns, " "), "epoch loss val_loss 1 0.1 11 2 0.2 nan 3 0.3 nan")
	expect(t, m, 0, "jobs 1 --history --json", `"name":"val_loss"`, `"value":"nan"`)

	expectEqual(t, expect(t, m, 0, "logs 2-3 -n 1"), "2: Epoch 3/3 loss 0.3 val_loss 0.53\n3: ValueError: =too fast\n")
	expectEqual(t, expect(t, m, 0, "logs lr --grep NAN -n 1"), "1: Epoch 3/3 loss 0.3 val_loss nan\n")
	expectEqual(t, expect(t, m, 0, "logs 3 -n 9"), "Epoch 1/3 loss 0.1 val_loss 21\nValueError: =too fast\n")
}

func TestLogsFollowsSeveralJobsThroughTheirAttempts(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "--name s --retries 1 --each i=a,b", `seq 30000; echo {i}$DEVTOP_JOB_ATTEMPT; echo up > up; `+untilTold+`; printf end; [ {i}$DEVTOP_JOB_ATTEMPT != b1 ]`)
	awaitWords(t, m, "up", 1)
	expectEqual(t, strings.Count(expect(t, m, 0, "logs 1 -n 20000"), "\n"), 20000)
	output := startDaemon(t, m.Program(t, "sh", "-c", "devtop logs s -f -n 1 | grep --line-buffered '[a-z]'; echo over"))
	testrig.Eventually(t, "the last line so far", func() bool { return output() == "1: a1\n" })
	letEnd(t, m, "all")
	testrig.Eventually(t, "the end of the logs", func() bool { return strings.HasSuffix(output(), "over\n") })
	expectEqual(t, output(), "1: a1\n1: end\n2: b1\n2: end\n2: b2\n2: end\nover\n")
}
