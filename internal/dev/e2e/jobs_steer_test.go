//go:build linux && cgo

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

var steeredJobs = flag.Int("steered", 40, "how many jobs the steered sweep has")

// steeredScript notes its number, its code and its size. Every tenth fails at the size 64.
const steeredScript = "echo $1-%s-$2 >> trace\n" + untilTold + "\ncase $1-$2 in *0-64) exit 1;; esac\n"

func TestASweepIsPausedChangedResumedAndRetried(t *testing.T) {
	t.Parallel()
	size := *steeredJobs
	m := jobMachine(t, 8)
	save := func(version string) { // as git does, since a running sh goes on reading its file
		putFile(t, m, "next", fmt.Sprintf(steeredScript, version))
		expectNoError(t, os.Rename(m.Dir+"/next", m.Dir+"/train.sh"))
	}
	save("old")
	expect(t, m, 0, fmt.Sprintf("submit --name s --each i=1..%d --each size=64 -- sh train.sh {i} {size}", size))
	awaitWords(t, m, "trace", 8)
	expect(t, m, 0, "queue", "job 9 (s)", fmt.Sprint(size-9))
	expect(t, m, 0, "pause s", fmt.Sprintf("paused %d jobs: 9-%d", size-8, size))

	other := testrig.StartTerminal(t, m.As(t, 65534).Command(t, "run", "--wait", "--", "true"), 200, 10)
	other.WaitFor(t, "#1 in the queue")
	letEnd(t, m, "1")
	expectEqual(t, other.Wait(t), 0)

	save("new")
	expect(t, m, 1, "set s -n 2", "2-8", fmt.Sprint("9-", size))
	expect(t, m, 0, "set s --max-parallel 1 --new-code")
	save("newest")
	waiting := testrig.StartTerminal(t, m.Command(t, "wait", "s"), 200, 10)
	waiting.WaitFor(t, "paused job")
	expect(t, m, 0, "resume s")
	letEnd(t, m, "all")
	for done := 8; done < size; done += 50 { // in steps, as each wait has a limit
		awaitWords(t, m, "trace", done)
	}
	expectEqual(t, waiting.Wait(t), 1)
	expect(t, m, 0, "retry s --failed --set size=32")
	expect(t, m, 0, "wait s", fmt.Sprint(size, " done"))
	expectEqual(t, listedJobs(t, m, fmt.Sprint(size+1))[0].Submission, 1) // the monitor folds unnamed jobs by that

	var want []string
	for i := 1; i <= size; i++ {
		want = append(want, fmt.Sprintf("%d-%s-64", i, map[bool]string{true: "old", false: "new"}[i <= 8]))
	}
	for i := 10; i <= size; i += 10 {
		want = append(want, fmt.Sprint(i, "-newest-32"))
	}
	got := strings.Fields(wordsIn(m, "trace"))
	slices.Sort(got[:8]) // those started together
	expectEqual(t, strings.Join(got, " "), strings.Join(want, " "))
}

func TestPausedJobsStayPausedThroughAPowerCut(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "--name s --each i=1..4", "echo {i} >> started; "+untilTold)
	awaitWords(t, m, "started", 1)
	expect(t, m, 0, "pause s")
	killEverything(t, m)
	letEnd(t, m, "all")
	expect(t, m, 0, "retry 1")
	awaitJobStates(t, m, "lost paused paused paused done")
	awaitNoProcesses(t, m)
	expect(t, m, 0, "cancel 3 --queued", "cancelled job 3")
	expect(t, m, 0, "resume s", "2,4")
	awaitJobStates(t, m, "lost done cancelled done done")
}

func TestASweepThatKeepsFailingPausesItself(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	submitScript(t, m, "--name s --max-failures 2 --each i=1..6", "test {i} = 2")
	expect(t, m, 1, "wait s", "paused 3 jobs after 2 failures", "devtop resume 4-6")
	expect(t, m, 0, "resume s")
	expect(t, m, 1, "wait s", "devtop resume 6")
	expectEqual(t, jobStates(t, m), "failed done failed failed failed paused")
}

func TestSetChangesAllOfItsJobsOrNone(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	submitScript(t, m, "--name s --max-parallel 1 --time 1h --each i=1..3", "echo {i}:$DEVTOP_DEVICES >> started; "+untilTold)
	awaitWords(t, m, "started", 1)
	expect(t, m, 1, "set s --time 2h -n 2", "job 1 is running", "2-3")
	expect(t, m, 1, "set 1 2 --new-code", "job 1")
	unlock := lockStore(t, m) // a slow driver must not keep others out, so it is asked first
	expect(t, m, 75, "set 2-3 --time 2h -n 3", "only 2")
	unlock()
	expect(t, m, 2, "set s", "say what to change")
	if slices.ContainsFunc(listedJobs(t, m, ""), func(j job.Job) bool { return j.TimeLimitSeconds != 3600 }) {
		t.Error("a refused change has changed a job")
	}
	expect(t, m.With("NVML_STANDIN_TRACE="+putFile(t, m, "calls", "")), 0, "set 1 --time 2h", "changed job 1")
	expectEqual(t, strings.Count(wordsIn(m, "calls"), "nvmlInit"), 1)
	expect(t, m, 0, "set 2 -n 2", "changed job 2")
	expect(t, m, 1, "set 1 --time 1ms", "devtop cancel 1")
	testrig.Eventually(t, "a time limit that is still to come", func() bool {
		ran, _ := listedJobs(t, m, "1")[0].Ran(time.Now())
		return m.Run(t, "set", "1", "--time", (ran+2*time.Second).Round(time.Second).String()).Code == 0
	})
	expectEqual(t, strings.Fields(awaitWords(t, m, "started", 2))[1], "2:cuda:0,cuda:1")
	expectEqual(t, jobStates(t, m), "timed_out running queued")
	expect(t, m, 1, "set 1 3 --time 3h", "job 1")
}

func TestAJobBelowAWaitLineOutlastsSetCleanAndRetry(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 3)
	putFile(t, m, "jobs.sh", "true &\nsh -c '"+untilTold+"' &\nwait\ntrue\n")
	expect(t, m, 0, "submit -f jobs.sh")
	expect(t, m, 0, "wait 1")
	expect(t, m, 0, "set 3 --time 1h")
	expect(t, m, 0, "jobs 3", "after job 2")
	expect(t, m, 0, "clean 1", "deleted no job", "kept 1 job") // its record tells which changed files are results
	letEnd(t, m, "all")
	expect(t, m, 0, "wait", "3 done")
	expectNoError(t, os.Remove(m.Dir+"/endall"))
	expect(t, m, 0, "retry 1-3")
	expect(t, m, 0, "wait 4")
	expect(t, m, 0, "jobs 6", "after job 5")
}

func TestRetryTakesChangesAndNamesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	putFile(t, m, "jobs.sh", "echo {lr}/$ALLOC/$OMP_NUM_THREADS/$DEVTOP_DEVICES >> trace\n")
	expect(t, m, 0, "submit --name lr-{lr} --each lr=0.1 -d 0 -f jobs.sh")
	expect(t, m, 0, "wait")
	tuned := m.With("ALLOC=secret", "SHLVL=9")
	if result := tuned.Run(t, "retry", "1"); !strings.Contains(result.Stderr, "--env ALLOC") || strings.Contains(result.Stderr, "secret") || strings.Contains(result.Stderr, "SHLVL") {
		t.Errorf("retry said %+v", result)
	}
	expect(t, m, 0, "wait")
	expect(t, m, 2, "retry 2 --set LR=1", "lr")
	expect(t, m, 2, "retry 2 --set lr=1,2", "one value")
	expect(t, m, 2, "retry 2 -n 3", "nothing was queued")
	if result := tuned.Run(t, "retry", "2", "--set", "lr=a;b", "--env", "ALLOC", "--threads", "3", "-d", "1"); result.Stdout != "3\n" || result.Stderr != "" {
		t.Errorf("retry said %+v", result)
	}
	expect(t, m, 0, "wait")
	expect(t, m, 0, "retry 3 --env ALLOC=x")
	expect(t, m, 0, "wait")
	expectEqual(t, wordsIn(m, "trace"), "0.1///cuda:0 0.1///cuda:0 a;b/secret/3/cuda:1 a;b/x/3/cuda:1")
	expectEqual(t, listedJobs(t, m, "3")[0].Name, "lr-a;b")
}

func TestADryRunPrintsTheCommandsAndQueuesNothing(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	expectEqual(t, expect(t, m, 0, "submit --dry-run --each a=1,2 -- echo x{a}"), "echo x1\necho x2\n")
	expect(t, m, 127, "submit --dry-run -- no-such-program")
	expect(t, m, 75, "submit --dry-run -n 2 -- true")
	expectEqual(t, jobStates(t, m), "")
}

func TestNoRowWrapsOnANarrowTerminal(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1)
	for i := range 6 {
		expect(t, m.As(t, 60000+i), 0, "lock --for 8h --share 4G --note a-note-that-is-long-enough-to-fill-a-row-of-its-own")
	}
	submitScript(t, m, "--name a-long-name --each i=1..300", "true {i}")
	awaitMessage(t, m, "queue", "job 1 (a-long-name)")
	for command, rows := range map[string]int{"list": 3, "queue": 8} {
		terminal := testrig.StartTerminal(t, m.Command(t, command), 80, 24)
		expectEqual(t, terminal.Wait(t), 0)
		if screen := strings.TrimSpace(terminal.Screen()); strings.Count(screen, "\n") != rows-1 || command == "queue" && !strings.Contains(screen, "299") {
			t.Errorf("%s has not %d rows:\n%s", command, rows, screen)
		}
	}
}
