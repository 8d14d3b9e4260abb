package slurmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

func TestAJobGetsTheGPUsThatWereAskedFor(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	rows := []struct{ env, flags, want string }{
		{"", "-n 2 --sbatch=--gres=lscratch:10", `gpu(:h100)?:2\(.*lscratch`},
		{"SBATCH_GRES=gpu:3", "", `gpu(:h100)?:3\(`},
		{"SBATCH_GPUS=2", "", `gpu(:h100)?:2\(`},
		{"SBATCH_GPUS_PER_NODE=h100:2", "", `gpu:h100:2\(`},
		{"SBATCH_GPUS_PER_NODE=h100:2", "-n 3", `gpu:h100:3\(`},
		{"SBATCH_GRES=gpu:1,lscratch:5", "-d cpu", `lscratch[^,]*\n`},
		{"SBATCH_ARRAY_INX=1-3", "", `gpu(:h100)?:1\(`},
		{"", "--sbatch=--ntasks=4 --sbatch=--ntasks-per-gpu=2", `gpu(:h100)?:2\(`},
	}
	for _, row := range rows {
		args := append(strings.Fields("submit --slurm "+row.flags), "--", "sh", "-c", "scontrol -d show job $SLURM_JOB_ID | grep ' GRES='")
		expect(t, s.with(strings.Fields(row.env)...).Run(t, args...), 0)
	}
	for i, j := range s.finish(t) {
		if log, _ := os.ReadFile(j.Log); j.State != job.Done || !regexp.MustCompile("GRES="+rows[i].want).Match(log) {
			t.Errorf("%+v: %s, with %s", rows[i], j.Sentence(), log)
		}
	}
}

func TestEveryWayToAskForAGPUCounts(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	for _, row := range []struct {
		node, flags, free string
		gpus              int
	}{
		{"n1", "--gres=gpu", "cuda:1 cuda:2 cuda:3", 1},
		{"n2", "--gres=gpu:h100", "cuda:1 cuda:2 cuda:3", 1},
		{"n1", "--ntasks=4 --ntasks-per-gpu=2", "cuda:3", 2},
		{"n1", "--gres=shard:1", "", 1},
		{"n2", "--gres=shard:2", "cuda:2 cuda:3", 1},
	} {
		id := s.start(t, append(strings.Fields(row.flags), "-w", row.node)...)
		listed := expect(t, s.Run(t, "list", "--slurm-job", id), 0).Stdout
		if !regexp.MustCompile(fmt.Sprint(row.node, " +", row.gpus, " ")).MatchString(listed) || strings.Count(listed, "cuda:") != row.gpus {
			t.Errorf("%s is listed as\n%s", row.flags, listed)
		}
		s.until(t, row.flags+" to show on its node", func() bool { return s.free(t, row.node) == row.free })
		if warning := s.runOn(t, row.node, "list").Stderr; warning != "" {
			t.Errorf("%s: %s", row.flags, warning)
		}
	}
	held := s.queue(t, "--hold", "--ntasks=4", "--ntasks-per-gpu=2")
	if listed := expect(t, s.Run(t, "list", "--slurm-job", held), 0).Stdout; !regexp.MustCompile(held + ` +wrap +- .*pending`).MatchString(listed) {
		t.Errorf("a request that squeue hides is listed as\n%s", listed)
	}
}

func TestAPreemptedJobIsCancelledAndKeepsItsResults(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	began := time.Now()
	expect(t, s.Run(t, "submit", "--slurm", "--sbatch", "-w n1 -c 8", "--time", "10h", "--grace", "30m",
		"--", "sh", "-c", "for i in 1 2 3 4; do echo step $i/1000 loss 0.$i; sleep 1; done; exec sleep 1000"), 0)
	var j job.Job
	s.until(t, "its results", func() bool { j = s.jobs(t)[0]; return j.Metrics["loss"] == 0.4 })
	if left := time.Until(j.EstimatedEnd.Or(began)); j.Progress.Or(0) != 0.004 || left < time.Minute || left > 500*time.Since(began) {
		t.Errorf("it is at %v, with %v left", j.Progress, left)
	}
	s.start(t, "-p", "urgent", "-w", "n1", "-c", "8")
	if j := s.finish(t)[0]; j.State != job.Cancelled || !strings.Contains(j.Reason, "preempted") || j.Metrics["loss"] != 0.4 || j.Progress.Or(0) != 0.004 {
		t.Errorf("%s, with %v at %v", j.Sentence(), j.Metrics, j.Progress)
	}
	points := decode[job.History](t, s.Run(t, "jobs", "1", "--history", "--json")).Series[0].Points
	if len(points) != 4 || points[3].Seconds > time.Since(began).Seconds() {
		t.Errorf("its history is %v", points)
	}
}

// Deleting the lock's file has the effect of a flock that does not reach another login node.
func TestASlowSbatchLosesNothingWhereFlockDoesNotExclude(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	expect(t, s.Run(t, "submit", "--slurm", "--", "true"), 0)
	sbatch, err := exec.LookPath("sbatch")
	must(t, err)
	slow := filepath.Join(s.Dir, "slow")
	must(t, os.Mkdir(slow, 0o755))
	must(t, os.WriteFile(slow+"/sbatch", []byte("#!/bin/sh\n: >~/in-sbatch; sleep 7; exec "+sbatch+` "$@"`), 0o755))
	submit := s.with("PATH="+slow+":"+os.Getenv("PATH")).Command(t, "submit", "--slurm", "--each", "n=1..3", "--", "echo", "{n}")
	lock := filepath.Dir(s.jobs(t)[0].Log) + "/../lock"
	must(t, submit.Start())
	testrig.Eventually(t, "sbatch", func() bool { _, err := os.Stat(s.Getenv("HOME") + "/in-sbatch"); return err == nil })
	must(t, os.Remove(lock))
	expect(t, s.runOn(t, "login2", "submit", "--slurm", "--", "true"), 0, "5\n")
	expect(t, s.runOn(t, "login2", "wait", "1"), 0)
	must(t, submit.Wait())
	s.finish(t)
	expect(t, s.Run(t, "jobs"), 0, "5 done")
}

// saver notes each signal, and takes longer to save than devtop's own 10 s for what is left of a job.
const saver = `import signal, sys, time
ending = []
def note(number, _):
    print(signal.Signals(number).name)
    if number == signal.SIGTERM:
        ending.append(1)
for number in signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM:
    signal.signal(number, note)
print("ready")
while not ending:
    time.sleep(0.05)
time.sleep(float(sys.argv[1]))
print("saved")
`

func TestSignalsReachTheJobOnceAndKillWaitRules(t *testing.T) {
	inBothPartitions(t, func(t *testing.T, s site, _ string) {
		s = s.nobody(t)
		must(t, os.WriteFile(s.Dir+"/saver.py", []byte(saver), 0o644))
		must(t, os.WriteFile(s.Dir+"/sweep.sh", []byte("python3 saver.py 11\npython3 saver.py 0 | cat\npython3 saver.py 0\n"), 0o644))
		expect(t, s.Run(t, "submit", "--slurm", "-f", "sweep.sh"), 0)
		logged := func(id, text string) {
			s.until(t, text+" from job "+id, func() bool { return strings.Contains(s.Run(t, "logs", id).Stdout, text) })
		}
		for _, id := range []string{"1", "2", "3"} {
			logged(id, "ready")
		}
		jobs := s.jobs(t)
		for _, name := range []string{"USR1", "USR2"} {
			s.slurm(t, "scancel", "--batch", "--signal="+name, jobs[0].SlurmJob, jobs[1].SlurmJob)
			logged("1", name)
			logged("2", name)
		}
		s.slurm(t, "scancel", jobs[0].SlurmJob)
		s.slurm(t, "scancel", "--batch", "--signal=TERM", jobs[1].SlurmJob, jobs[2].SlurmJob)
		for i, j := range s.finish(t) {
			want := []string{"ready SIGUSR1 SIGUSR2 SIGTERM saved", "ready SIGUSR1 SIGUSR2 SIGTERM saved", "ready SIGTERM saved"}[i]
			if log, _ := os.ReadFile(j.Log); strings.Join(strings.Fields(string(log)), " ") != want || j.State != job.Cancelled {
				t.Errorf("%s, with %q", j.Sentence(), log)
			}
		}
	})
}

func TestTheSignalBeforeTheTimeLimitReachesTheJob(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	must(t, os.WriteFile(s.Dir+"/saver.py", []byte(saver), 0o644))
	for _, signal := range []string{"B:USR1@55", "USR1@55"} {
		expect(t, s.Run(t, "submit", "--slurm", "--sbatch=--time=1 --signal="+signal, "--", "python3", "saver.py", "0"), 0)
	}
	for _, id := range []string{"1", "2"} { // Slurm looks every 30 s
		s.until(t, "USR1 in job "+id, func() bool { return strings.Contains(s.Run(t, "logs", id).Stdout, "SIGUSR1") })
	}
}

func TestAFileKeepsItsSetupAndItsWaitOnSlurm(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	const file = "cd ~\nexport N={n}\nsleep 2; echo $N >>trained; false &\nwait\nwc -l <trained\n"
	must(t, os.WriteFile(s.Dir+"/sweep.sh", []byte(file), 0o644))
	expect(t, s.Run(t, "submit", "--slurm", "-d", "cpu", "--each", "n=1..3", "--name", "n{n}", "-f", "sweep.sh"), 0)
	for i, j := range s.finish(t) {
		log, _ := os.ReadFile(j.Log)
		got, want := fmt.Sprint(j.Name, " ", j.State, " ", string(log)), fmt.Sprint("n", i%3+1, []string{" failed ", " done 3\n"}[i/3])
		if got != want || !strings.HasSuffix(j.SlurmJob, fmt.Sprint("_", i%3)) {
			t.Errorf("%s is %q, want %q", j.SlurmJob, got, want)
		}
	}
}
