//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
)

// codeMachine returns a machine whose one GPU is taken by job 1 until the test ends that, with a project in work.
func codeMachine(t *testing.T) *testrig.Machine {
	testrig.Need(t, "/usr/bin/python3")
	m := machineWithDevtop(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_IDLE=all").Ordinary(t)
	t.Cleanup(func() { killEverything(t, m) })
	submitScript(t, m, "--live", untilTold)
	return m
}

// submitInWork submits from the project's folder.
func submitInWork(t *testing.T, m *testrig.Machine, line string) testrig.Result {
	t.Helper()
	return testrig.Finish(t, m.Program(t, "sh", "-c", "cd work && PATH=/usr/bin:$PATH exec devtop submit "+line))
}

func codeOf(t *testing.T, m *testrig.Machine, id int) *job.Code {
	t.Helper()
	return listedJobs(t, m, fmt.Sprint(id))[0].Code
}

func TestAQueuedJobRunsTheCodeThatWasSubmitted(t *testing.T) {
	t.Parallel()
	m := codeMachine(t)
	putFile(t, m, "work/train.py", "print('first')\n")
	putFile(t, m, "work/sweep", "cd \"$(dirname \"$0\")\"\nexport PYTHONPATH=src\nsh run.sh | cat\n")
	putFile(t, m, "work/run.sh", "python3 train.py\n")
	for _, line := range []string{"--name lr --each n=1,2 -- python3 train.py {n}", "--live -- python3 train.py", "-- python3 -I train.py", "-f sweep"} {
		expectEqual(t, submitInWork(t, m, line).Code, 0)
	}
	expectEqual(t, strings.Contains(expect(t, m, 0, "jobs"), "code"), false)
	putFile(t, m, "work/train.py", "print('second')\n")
	expect(t, m, 0, "jobs", "4 queued jobs have older code than today's", "devtop set 2-3,5-6 --new-code")
	expect(t, m, 0, "set 3 --new-code", "changed job 3")
	expect(t, m, 1, "set 1 --new-code", "as it is running")
	expect(t, m, 1, "set 4 --new-code", "--live")
	putFile(t, m, "work/train.py", "print('third')\n")
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")

	for id, want := range map[int]string{2: "first\n", 3: "second\n", 4: "third\n", 6: "first\n"} {
		expectEqual(t, expect(t, m, 0, fmt.Sprint("logs ", id)), want)
	}
	expectEqual(t, codeOf(t, m, 4), nil)
	expectEqual(t, fmt.Sprint(codeOf(t, m, 2).Restored, codeOf(t, m, 5).NotRestored), "[train.py] [train.py]")
	expect(t, m, 0, "logs 5", "may have read them as they are now: train.py\nthird\n")
	expect(t, m, 0, "jobs", "not restored: train.py", "ran different code (2 and 3): devtop jobs 2 --diff 3")
	expect(t, m, 0, "jobs 2", "restored     train.py")
	expect(t, m, 0, "jobs 2 --diff", "-print('first')\n+print('third')\n")
	expect(t, m, 0, "jobs 2 --diff 3", "-print('first')\n+print('second')\n")
	expect(t, m, 0, "jobs 3 --export old", "wrote 2 files of job 3")
	expectEqual(t, wordsIn(m, "old/train.py"), "print('second')")
	expect(t, m, 1, "jobs 3 --export work", "not empty")

	expectEqual(t, expect(t, m, 0, "retry 2")+expect(t, m, 0, "retry 3 --same-code"), "7\n8\n")
	expect(t, m, 0, "wait")
	expectEqual(t, expect(t, m, 0, "logs 7")+expect(t, m, 0, "logs 8"), "third\nsecond\n")
	expect(t, m, 0, "clean 1-7")
	expect(t, m, 0, "jobs 8 --diff", "-print('second')")
	expect(t, m, 0, "clean --older 0")
	expectEqual(t, testrig.Finish(t, m.Program(t, "find", jobStore(m)+"/code", "-type", "f")).Stdout, "")
}

func TestAResultIsNeverRestoredNorLost(t *testing.T) {
	t.Parallel()
	m := codeMachine(t)
	putFile(t, m, "work/best.yaml", "none")
	putFile(t, m, "work/use.py", "seen = open('best.yaml').read()\nprint(seen)\nopen('best.yaml', 'w').write(seen + ' used')\n")
	for _, line := range []string{"--name tune -- sh -c 'printf found > best.yaml'", "--after tune -- true", "--after 3 -- python3 use.py", "-- python3 use.py"} {
		expectEqual(t, submitInWork(t, m, line).Code, 0)
	}
	putFile(t, m, "work/sweep", "printf again > best.yaml\nwait\npython3 use.py\n")
	expectEqual(t, submitInWork(t, m, "--after 5 -f sweep").Stdout, "6\n7\n")
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
	expect(t, m, 0, "logs 7", "again\n")
	expect(t, m, 0, "logs 4", "found\n")
	expect(t, m, 0, "logs 5", "none\n", "that version is kept as")
	kept, err := os.ReadFile(codeOf(t, m, 5).Kept["best.yaml"])
	expectNoError(t, err)
	expectEqual(t, string(kept), "found used")
}

func TestAFileThatCannotBeReadIsReportedOnceItCan(t *testing.T) {
	t.Parallel()
	m := codeMachine(t)
	putFile(t, m, "work/train.py", "import net")
	putFile(t, m, "work/net.py", "")
	expectNoError(t, os.Chmod(m.Dir+"/work/net.py", 0))
	expectEqual(t, submitInWork(t, m, "-- python3 train.py").Code, 0)
	expectNoError(t, os.Chmod(m.Dir+"/work/net.py", 0o644))
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
	expect(t, m, 0, "jobs 2", "not restored net.py")
}

func TestCodeThatDoesNotFitTheQuotaQueuesNothing(t *testing.T) {
	t.Parallel()
	m := machineWithDevtop(t)
	t.Cleanup(func() { killEverything(t, m) })
	home := m.Getenv("HOME")
	if err := syscall.Mount("tmpfs", home, "tmpfs", 0, "size=1m,mode=700"); err != nil {
		t.Skip("a small disk needs the right to mount:", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(home, syscall.MNT_DETACH) })
	putFile(t, m, "work/large.py", strings.Repeat("#", 2<<20))
	refused := submitInWork(t, m, "-d cpu -- true")
	expectEqual(t, refused.Code == 1 && strings.Contains(refused.Stderr, "nothing was queued: cannot save the code"), true)
	expectEqual(t, jobStates(t, m), "")
	putFile(t, m, "work/large.py", "")
	expectEqual(t, submitInWork(t, m, "-d cpu -- true").Stdout, "1\n") // from another file system than the store's
	expect(t, m, 0, "wait")
}

func TestAScriptThatRunsFromACopyIsShownByItsName(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 2)
	const hold = "sh -c 'echo $PPID >>\"$0/pids\"; until [ -e \"$0/endall\" ]; do sleep 0.1; done' ..; true\n"
	putFile(t, m, "work/run.sh", hold)
	putFile(t, m, "work/sweep", hold)
	for i, c := range []struct{ line, want string }{{"-- bash run.sh a", "bash --norc run.sh a"}, {"-f sweep", "pipefail sweep"}} {
		expectEqual(t, submitInWork(t, m, c.line).Code, 0)
		pid, err := strconv.Atoi(strings.Fields(awaitWords(t, m, "pids", i+1))[i])
		expectNoError(t, err)
		if shell, _ := procinfo.Find(pid); !strings.HasSuffix(shell.Command, c.want) {
			t.Errorf("submit %s is shown as %q", c.line, shell.Command)
		}
	}
	letEnd(t, m, "all")
	expect(t, m, 0, "wait")
}
