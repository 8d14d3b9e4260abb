//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestAFilesSetupAppliesAndItsFailuresShow(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	putFile(t, m, "best.ckpt", "kept")
	putFile(t, m, "exp/old.ckpt", "old")
	putFile(t, m, "exp/env.sh", "export GREETING=hello")
	putFile(t, m, "sweep.sh", `#!/bin/bash
cd "$(dirname "$0")/exp"
source env.sh
train() { echo start >>order; echo $GREETING $1 >>order; return $1; }
rm -f *.ckpt # not those in D:\
train 3 &
train 4 | cat &
yes | head -1
sh -c 'kill -KILL $$' | cat
cd missing
rm -f ../*.ckpt
`)
	expect(t, m, 0, "submit -f sweep.sh", "6 commands are independent jobs")
	expect(t, m, 1, "wait", "job 2 failed: exit code 3", "job 3 failed: exit code 4", "job 6 failed: the set-up failed in line 10", "2 done, 4 failed")
	expect(t, m, 0, "jobs 5 --json", `"exit_code":null`, `"signal":"SIGKILL"`)
	expectEqual(t, wordsIn(m, "best.ckpt")+wordsIn(m, "exp/old.ckpt"), "kept")
	expectEqual(t, wordsIn(m, "exp/order"), "start hello 3 start hello 4")
}

func TestJobsBelowAWaitStartWhenThoseAboveHaveEnded(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 4)
	putFile(t, m, "sweep.sh", "hold() { "+untilTold+"; false; }\nhold &\nhold &\nwait\nfalse\n")
	expect(t, m, 0, "submit -f sweep.sh")
	expect(t, m, 0, "bump 3")
	awaitJobStates(t, m, "running running queued")
	letEnd(t, m, "1")
	awaitJobStates(t, m, "failed running queued")
	expectEqual(t, listedJobs(t, m, "3")[0].Reason, "after job 2")
	letEnd(t, m, "2")
	expect(t, m, 1, "wait", "3 failed")

	expect(t, m, 0, "retry 2 3")
	awaitJobStates(t, m, "failed failed failed running queued")
	expectEqual(t, listedJobs(t, m, "5")[0].Reason, "after job 4")
}

func TestAFilesTextIsInNoCommandLine(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 1)
	putFile(t, m, "train", `echo $ONE $TWO >seen; `+untilTold)
	// The set-up is larger than a pipe's buffer, and than one argument may be.
	putFile(t, m, "sweep.sh", strings.Repeat("export ONE=hf_first PAD="+strings.Repeat("x", 2000)+"\n", 100)+"TWO=hf_second ./train | cat\n")
	expect(t, m, 0, "submit -f sweep.sh")
	expectEqual(t, awaitWords(t, m, "seen", 2), "hf_first hf_second")
	for _, pid := range processesOf(m) {
		if line, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/cmdline")); strings.Contains(string(line), "hf_") {
			t.Errorf("every user can read %q", line)
		}
	}
}

func TestANameTakesKeys(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	expect(t, m, 0, "submit --name lr{lr} --each lr=0.1,0.2 --each layers=[64,64],[8] -- echo {lr} {layers}")
	expect(t, m, 0, "wait lr{lr}", "4 done")
	if jobs := listedJobs(t, m, "LR0.2"); len(jobs) != 2 || jobs[0].Name != "lr0.2" {
		t.Errorf("%+v", jobs)
	}
	expectEqual(t, expect(t, m, 0, "logs 3"), "0.2 [64,64]\n")
}

func TestRunAndSubmitRefuseACommandThatChoosesItsOwnGPUs(t *testing.T) {
	t.Parallel()
	m := ordinaryJobMachine(t, 2)
	putFile(t, m, "bin/deepspeed", "echo started")
	putFile(t, m, "sweep.sh", "true\nCUDA_VISIBLE_DEVICES=0 true\n")
	for _, command := range []string{"run", "submit"} {
		expect(t, m, 2, command+" -- deepspeed --num_gpus 2 train.py", "deepspeed --num_gpus", "with -n")
		expect(t, m, 2, command+" -- env CUDA_VISIBLE_DEVICES=0 true", "with -d")
	}
	expect(t, m, 2, "submit -f sweep.sh", "sweep.sh: line 2 sets CUDA_VISIBLE_DEVICES")
	expect(t, m, 0, "jobs", "No jobs")
	expect(t, m, 0, "run -n 2 -- deepspeed train.py", "started")
}
