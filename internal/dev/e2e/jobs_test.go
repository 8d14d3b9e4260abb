//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

func TestAJobKeepsItsSubmissionAndOnlyItsUserCanReadIt(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 4, "TOKEN=s3cret", "CUDA_VISIBLE_DEVICES=2,3")
	putFile(t, m, "work/train", `echo "$PWD $(umask) $TOKEN $DEVTOP_JOB_ID $DEVTOP_DEVICES $PYTHONUNBUFFERED $OMP_NUM_THREADS [$1]"; echo oops >&2`)
	// From inside a run, whose mask and hold must not reach the job or the runner.
	script := `cd work; umask 027; devtop run -- devtop submit -n 2 --threads 3 --each 'x=a b;$(id)' -- ./train {x}`
	expectEqual(t, testrig.Finish(t, m.Program(t, "sh", "-c", script)).Stdout, "1\n")
	expect(t, m, 0, "wait 1")
	expectEqual(t, expect(t, m, 0, "logs 1"), m.Dir+"/work 0027 s3cret 1 cuda:2,cuda:3 1 3 [a b;$(id)]\noops\n")
	if listed := expect(t, m, 0, "jobs --json") + expect(t, m, 0, "jobs 1", "job 1 is done", "cuda:2,3"); strings.Contains(listed, "s3cret") {
		t.Error("the environment is in:", listed)
	}
	awaitNoProcesses(t, m)
	expectNoError(t, filepath.WalkDir(jobStore(m), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); entry.Type() != fs.ModeSymlink && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestABadSubmissionQueuesNothing(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 2)
	putFile(t, m, "quoted", "true\necho '{a}'\n")
	for command, want := range map[string]struct {
		code  int
		words string
	}{
		"": {2, "no command given"}, "--each p=true,pyhton -- {p}": {127, "pyhton: command not found"},
		"--after 7 -- true": {2, "there is no job 7"}, "--each lr=1,2 -- true": {2, "--each lr is not used"},
		"-n 3 -- true": {75, "has only 2"}, "-d cuda:5 -- true": {2, "there is no cuda:5"}, "--share 900G -- true": {75, "in all"},
		"--name 1-3 -- true": {2, "looks like an id"}, "-f missing": {2, "no such file"}, "--each a=1 -f quoted": {2, "line 2"},
		"--each a=1..1000 --each b=1..1000 -- echo {a}{b}": {2, "the limit is 200000"},
	} {
		expect(t, m, want.code, "submit "+command, want.words)
	}
	expect(t, m.With("SLURM_JOB_ID=5"), 2, "submit -- true", "--slurm")
	if gone := testrig.Finish(t, m.Program(t, "sh", "-c", "mkdir d; cd d; rmdir ../d; devtop submit -- true")); gone.Code != 2 {
		t.Errorf("in a deleted directory: %+v", gone)
	}
	expect(t, m, 0, "jobs", "No jobs")
}

func TestTheCommonEndsAreNamed(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 6).Controlled(t)
	submitScript(t, m, "-d 0", `echo 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB' >&2; exit 1`)
	submitScript(t, m, "-d 1", `kill -SEGV $$`)
	submitScript(t, m, "-d 2 --time 300ms", `trap 'exit 0' TERM; sleep 600 & wait`)
	submitScript(t, m, "-d 3", `echo FAULT=lost:3 >> $NVML_STANDIN_CONTROL; sleep 0.2; exit 1`)
	submitScript(t, m, "-d 4", `setsid sleep 600 & exit 3`)
	submitScript(t, m, "-d 5", `echo PROCS=5:$$:9000:90 SET=5:power=300 >> $NVML_STANDIN_CONTROL; sleep 4`)
	expect(t, m, 1, "wait", "job 1 failed: CUDA out of memory", "job 2 failed: killed by SIGSEGV", "job 3 timed out", "job 4 failed: GPU fault: cuda:3",
		"job 5 failed: exit code 3", "1 done, 4 failed, 1 timed out")
	if j := listedJobs(t, m, "6")[0]; j.PeakMemoryBytes.Or(0) < 9000<<20 || j.MeanUtilizationPercent.Or(0) < 80 || j.EnergyJoules.Or(0) <= 0 {
		t.Errorf("its use is missing: %+v", j)
	}
	if _, known := listedJobs(t, m, "2")[0].PeakMemoryBytes.Get(); known {
		t.Error("a job that was never seen has a peak")
	}
	awaitNoProcesses(t, m)
}

func TestJobsStartInOrderUnlessBumpedOrOnOtherDevices(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 2)
	const script = `echo $DEVTOP_JOB_ID >> order; ` + untilTold
	submitScript(t, m, "-d 0 --each i=1..2", script+" # {i}")
	awaitWords(t, m, "order", 1)
	submitScript(t, m, "", script) // passes job 2 on cuda:1
	expectEqual(t, awaitWords(t, m, "order", 2), "1 3")
	submitScript(t, m, "-n 2", script)
	submitScript(t, m, "--each i=1..3", script+" # {i}")
	expect(t, m, 0, "bump 7", "bumped job 7")
	expect(t, m, 1, "bump 1", "is running")
	expect(t, m, 0, "queue", "job 1: sh -c")
	for i, id := range []string{"3", "7", "1", "2", "4"} {
		letEnd(t, m, id)
		awaitWords(t, m, "order", []int{3, 3, 4, 5, 7}[i])
	}
	if order := wordsIn(m, "order"); !strings.HasPrefix(order, "1 3 7 2 4 ") { // 5 and 6 start together, and never before the pair
		t.Error("they started as", order)
	}
}

func TestAfterRetriesAndLimits(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 4)
	submitScript(t, m, "--name prep --max-parallel 1 --each i=1..3", `mkdir alone || exit 9; sleep 0.1; rmdir alone; [ {i} != 2 ] || [ -e mended ]`)
	submitScript(t, m, "--after prep", "true")
	submitScript(t, m, "--after 4", "true")
	submitScript(t, m, "--retries 2", `echo try $DEVTOP_JOB_ATTEMPT; [ $DEVTOP_JOB_ATTEMPT = 2 ]`)
	submitScript(t, m, "--retries 1", "false")
	expect(t, m, 1, "wait", "job 4 was cancelled: it comes after job 2, which failed")
	expectEqual(t, jobStates(t, m), "done failed done cancelled cancelled done failed")
	expectEqual(t, expect(t, m, 0, "logs 6")+expect(t, m, 0, "logs 6 --attempt 1"), "try 2\ntry 1\n")
	expectEqual(t, listedJobs(t, m, "7")[0].Attempts, 2)

	putFile(t, m, "mended", "")
	expectEqual(t, expect(t, m, 0, "retry 2 4-5"), "8\n9\n10\n")
	expect(t, m, 0, "wait PREP 4,5", "5 done")

	submitScript(t, m, "-n 4", untilTold)
	submitScript(t, m, "--after 2", "true")
	submitScript(t, m, "--timeout 200ms", "true")
	expect(t, m, 1, "wait 13", "--timeout")
	expect(t, m, 0, "clean", "no job")
	expect(t, m, 0, "clean --older 0", "deleted 9 jobs: 1,3-7,9-10,13", "kept 2 jobs")
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
	expect(t, m, 0, "clean 1-99", "deleted 4 jobs")
	left, _ := filepath.Glob(jobStore(m) + "/[el][no][vg]*/*")
	expectEqual(t, len(left), 0)
	expectEqual(t, submitScript(t, m, "", "true"), "14")
}

func TestJobsOnTheCPUAreHeldToItsCores(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 0)
	submitScript(t, m, "--threads 4096 --each i=1..3", `mkdir alone && sleep 0.1 && rmdir alone # {i}`)
	expect(t, m, 0, "wait", "3 done")
}

func TestCancelAllStartsNoneAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 8)
	// Each leaves a daemon with no trace of the job in its environment but the machine's name.
	submitScript(t, m, "--each i=1..5008", `(env -i DEVTOP_LOCK_DIR=$DEVTOP_LOCK_DIR setsid sh -c 'echo {i} >> started; exec sleep 600' &); sleep 600`)
	awaitWords(t, m, "started", 8)
	expectEqual(t, len(titled(m, "devtop-runner")), 1)
	expect(t, m, 0, "cancel --all", "cancelled 5008 jobs")
	for _, title := range []string{"sh", "sleep"} {
		expectEqual(t, len(titled(m, title)), 0)
	}
	expectEqual(t, len(lockRecords(m, ".hold")), 0)
	awaitNoProcesses(t, m)
	expectEqual(t, len(strings.Fields(wordsIn(m, "started"))), 8)
	expect(t, m, 0, "jobs", "5008 cancelled", "cancelled while running")
}

func TestCancelTakesTheIDsOfTheQueue(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 2)
	submitScript(t, m, "", "sleep 600")
	awaitJobStates(t, m, "running")
	run := m.Command(t, "run", "--", "sh", "-c", "echo up > ran; sleep 600")
	expectNoError(t, run.Start())
	awaitWords(t, m, "ran", 1)
	var queue struct {
		Holders []struct {
			ShortID string `json:"short_id"`
		}
	}
	expectNoError(t, json.Unmarshal([]byte(expect(t, m, 0, "queue --json")), &queue))
	expect(t, m, 0, "cancel "+queue.Holders[0].ShortID+" "+queue.Holders[1].ShortID, "cancelled job 1", "cancelled q")
	if run.Wait() == nil {
		t.Error("the run was not ended")
	}
	awaitNoProcesses(t, m)
}

func TestTwoSweepsAndAWideRunTakeTurns(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 4)
	expectNoError(t, os.Chmod(putFile(t, m, "order", ""), 0o666))
	first, second, third := m.As(t, 4001), m.As(t, 4002), m.As(t, 4003)
	script := func(who string) string {
		return fmt.Sprintf(`echo %s{i} >> order; until [ -e end%[1]s{i} ] || [ -e endall ]; do sleep 0.05; done`, who)
	}
	awaitWaiters := func(count int) {
		testrig.Eventually(t, fmt.Sprint(count, " waiters"), func() bool { return len(m.Snapshot(t).Waiters) == count })
	}
	submitScript(t, first, "--each i=1..9", script("a"))
	awaitWords(t, m, "order", 4)
	awaitWaiters(1)
	submitScript(t, second, "--each i=1..9", script("b"))
	awaitWaiters(2)
	for i := 1; i <= 4; i++ {
		letEnd(t, m, fmt.Sprint("a", i))
		awaitWords(t, m, "order", 4+i)
		awaitWaiters(2)
	}
	wide := third.Command(t, "run", "-n", "4", "--wait", "--", "sh", "-c", "echo wide >> order")
	expectNoError(t, wide.Start())
	awaitWaiters(3)
	for i, id := range []string{"a5", "b1"} { // those who were waiting already each get one more turn
		letEnd(t, m, id)
		awaitWords(t, m, "order", 9+i)
	}
	letEnd(t, m, "all")
	expectNoError(t, wide.Wait())
	expectEqual(t, strings.Join(strings.Fields(wordsIn(m, "order"))[4:11], " "), "a5 b1 a6 b2 a7 b3 wide")
	expect(t, first, 0, "wait", "9 done")
	expect(t, second, 0, "wait", "9 done")
}

func TestNotifyTellsOfEachEndAndDelaysNothing(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1, "TOKEN=s3cret")
	putFile(t, m, "home/.config/devtop/config.toml",
		`notify = 'echo "$DEVTOP_EVENT|$DEVTOP_MESSAGE|$TOKEN|$(cat)" >> told; [ $DEVTOP_EVENT = job_ended ] || exit; case $DEVTOP_MESSAGE in *"job 1 "*) sleep 600; esac'`)
	submitScript(t, m, "--name lr --each i=0,1", "exit {i}")
	expect(t, m, 1, "wait")
	var told []string
	testrig.Eventually(t, "three events", func() bool {
		content, _ := os.ReadFile(m.Dir + "/home/told")
		told = strings.Split(strings.TrimSpace(string(content)), "\n")
		return len(told) == 3
	})
	all := strings.Join(told, "\n")
	for _, want := range []string{"job 1 (lr) is done||", "job 2 (lr) failed: exit code 1||", "sweep_ended|", "jobs 1-2 (lr) have ended: 1 done, 1 failed||"} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is not in\n%s", want, all)
		}
	}
	var j job.Job
	expectNoError(t, json.Unmarshal([]byte(strings.Split(told[0], "|")[3]), &j))
	expectEqual(t, j.Name, "lr")
}

func TestWaitShowsProgressAndLogsFollows(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	submitScript(t, m, "--each i=1..30", `echo begun; sleep 0.2; [ {i} = 1 ] && exit; `+untilTold+"; echo over")
	waiting, following := testrig.StartTerminal(t, m.Command(t, "wait"), 100, 10), testrig.StartTerminal(t, m.Command(t, "logs", "-f", "2"), 100, 10)
	waiting.WaitFor(t, "1 running, 28 queued, 1 done; about ")
	following.WaitFor(t, "begun")
	expect(t, m, 0, "cancel --queued", "cancelled 28 jobs: 3-30")
	letEnd(t, m, "2")
	following.WaitFor(t, "over")
	expectEqual(t, following.Wait(t), 0)
	expectEqual(t, waiting.Wait(t), 1)
}

func TestRootDoesNotRunTheJobsInAnotherUsersHome(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	user := m.As(t, 4001)
	submitScript(t, user, "--each i=1..2", "sleep 600 # {i}")
	awaitJobStates(t, user, "running queued")
	killEverything(t, m)
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	expect(t, m.With("XDG_STATE_HOME="+user.Getenv("XDG_STATE_HOME")), 0, "jobs", "without sudo")
	expectEqual(t, len(titled(m, "devtop-runner")), 0)
}

func TestTheDemosJobsAreKeptApart(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 0)
	expect(t, m, 0, "submit --demo -- printenv DEVTOP_DEVICE", "SIMULATED")
	expect(t, m, 0, "wait --demo --json", `"simulated":"SIMULATED"`)
	expect(t, m, 0, "logs --demo --json 1", `"text":"cuda:0\n"`)
	expect(t, m, 0, "jobs --demo", "printenv", "diverged at", "CUDA out of memory")
	expect(t, m, 0, "logs --demo 903", "torch.OutOfMemoryError")
	expect(t, m, 0, "jobs --demo 904 --history", "val_loss")
	expect(t, m, 2, "cancel --demo resnet", "job 901 is simulated")
	expect(t, m, 0, "jobs", "No jobs")
	expectEqual(t, len(lockRecords(m, "")), 0)
}

func TestAnotherAttemptAndADependentJobKeepTheirPlaces(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1, "NVML_STANDIN_LATENCY=1")
	const script = `echo $DEVTOP_JOB_ID >> order; `
	submitScript(t, m, "--retries 1", script+untilTold+`; [ $DEVTOP_JOB_ATTEMPT = 2 ]`)
	submitScript(t, m, "--after 1", script)
	submitScript(t, m, "", script)
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
	expectEqual(t, wordsIn(m, "order"), "1 1 2 3")
}

func TestShortJobsDoNotEachOpenTheDriver(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	m = m.With("NVML_STANDIN_TRACE=" + m.Dir + "/calls")
	const jobs = 12
	submitScript(t, m, fmt.Sprint("--each i=1..", jobs), "sleep 0.1 # {i}")
	expect(t, m, 0, "wait")
	// Once for submit and once for the runner, and for any job that a busy machine has made slow.
	if opened := strings.Count(wordsIn(m, "calls"), "nvmlInit"); opened < 2 || opened > jobs/2 {
		t.Errorf("the driver was opened %d times", opened)
	}
}
