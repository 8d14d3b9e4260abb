package slurmtest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/usage"
)

func (s site) jobs(t testing.TB, args ...string) []job.Job {
	t.Helper()
	return decode[job.Listing](t, s.Run(t, append([]string{"jobs", "--all", "--json"}, args...)...)).Jobs
}

// finish waits for all jobs, which may take longer than one command may.
func (s site) finish(t testing.TB) []job.Job {
	t.Helper()
	var jobs []job.Job
	s.until(t, "the jobs to end", func() bool {
		jobs = s.jobs(t)
		return !slices.ContainsFunc(jobs, func(j job.Job) bool { return !j.State.Ended() })
	})
	return jobs
}

func (s site) running(t testing.TB, id string) (j job.Job) {
	t.Helper()
	s.until(t, "job "+id+" to run", func() bool { j = s.jobs(t, id)[0]; return j.State == job.Running })
	return j
}

const sweepScript = `echo "run $1 as $DEVTOP_JOB_ID in ${PWD##*/} with $GREETING on $DEVTOP_DEVICE"; echo "a warning" >&2
case $1 in 2|9) exit 3;; 4) kill -SEGV $$;; 5) echo "torch.OutOfMemoryError: CUDA out of memory"; exit 1;; 3) exec sleep 1000;; esac
`

func TestASweepEndsTheSameThroughSlurmAsLocally(t *testing.T) {
	testrig.Race(t)
	if !inside(t) {
		return
	}
	outcomes := func(s site, flags ...string) (lines []string) {
		s = s.with("GREETING=it's $(a) b\nc")
		must(t, os.Mkdir(s.Dir+"/work", 0o755))
		must(t, os.WriteFile(s.Dir+"/work/train.sh", []byte(sweepScript), 0o644))
		for _, args := range [][]string{
			{"--name", "sweep", "--each", "n=1..12", "--time", "8s", "--", "sh", "train.sh", "{n}"},
			{"--after", "10-12", "--", "echo", "#SBATCH --x", "$(id) 'a' \"b\" %j\n"},
			{"--after", "sweep", "--", "echo", "never"},
			{"--retries", "1", "--", "sh", "-c", "echo attempt $DEVTOP_JOB_ATTEMPT; test $DEVTOP_JOB_ATTEMPT = 2"},
		} {
			submit := s.Command(t, slices.Concat([]string{"submit"}, flags, args)...)
			submit.Dir += "/work"
			expect(t, testrig.Finish(t, submit), 0)
		}
		for _, j := range s.finish(t) {
			log, _ := os.ReadFile(j.Log)
			lines = append(lines, fmt.Sprintf("%d %s, code %d, %s, %d attempts, %q, %q", j.ID, j.State, j.ExitCode.Or(-1), j.Signal.Or(""), j.Attempts, j.Reason, log))
		}
		expect(t, s.Run(t, "wait"), 1, "9 done, 4 failed, 1 timed out, 1 cancelled")
		return lines
	}
	s := login(t)
	there := outcomes(s, "--slurm")
	here := outcomes(newSite(t).with("SLURM_CONF", "NVML_STANDIN_GPUS=8"))
	for i := range here {
		// Which failure is the first to doom job 14 depends on the order.
		if here[i] != there[i] && (i != 13 || !strings.HasPrefix(there[i], "14 cancelled, code -1, , 0 attempts, \"it comes after job")) {
			t.Errorf("locally: %s\non Slurm: %s", here[i], there[i])
		}
	}
	s.until(t, "Slurm to drop the doomed job", func() bool { return s.slurm(t, "squeue", "-h") == "" })
}

func TestASweepLargerThanAnArray(t *testing.T) {
	testrig.Race(t)
	if !inside(t) {
		return
	}
	s := login(t)
	const count, parallel = maxArraySize + 5, 6
	script := `mkdir running.{n}; ls -d running.* | wc -l; echo {n}; rmdir running.{n}`
	must(t, os.WriteFile(s.Dir+"/sweep.txt", []byte(script+"\n"), 0o644))
	expect(t, s.Run(t, "submit", "--slurm", "-d", "cpu", "--max-parallel", strconv.Itoa(parallel), "--each", fmt.Sprint("n=1..", count), "-f", "sweep.txt"), 0)
	if waiting := s.slurm(t, "squeue", "-h", "-t", "pending", "-o", "%i %E"); !strings.Contains(waiting, "[0-4%6] afterany") {
		t.Errorf("the second array does not wait for the first: %s", waiting)
	}
	jobs := s.finish(t)
	for i, j := range jobs {
		var atOnce, n int
		log, _ := os.ReadFile(j.Log)
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		_, _ = fmt.Sscan(strings.Join(lines[max(len(lines)-2, 0):], " "), &atOnce, &n)
		if j.State != job.Done || n != i+1 || atOnce > parallel {
			t.Errorf("%s, with the log %q", j.Sentence(), log)
		}
	}
	if left, _ := filepath.Glob(filepath.Dir(jobs[0].Log) + "/../arrays/*"); len(jobs) != count || len(left) > 0 {
		t.Errorf("%d jobs, and %q is left", len(jobs), left)
	}
}

func TestCommandsWorkOnSlurmJobsFromAnyLoginNode(t *testing.T) {
	testrig.Race(t)
	inBothPartitions(t, func(t *testing.T, s site, prefix string) {
		s = s.busy().nobody(t)
		s.start(t, "--gres=gpu:1", "-w", prefix+"1")
		expect(t, s.Run(t, "submit", "--slurm", "--sbatch", "-w "+prefix+"1", "-n", "2", "--each", "n=1,2", "--name", "pair",
			"--", "sh", "-c", "echo $DEVTOP_DEVICE_KEYS; exec sleep 100{n}"), 0, "1\n2\n")
		if j := s.running(t, "1"); j.Node != prefix+"1" || len(j.Devices) != 2 {
			t.Errorf("%+v", j)
		}
		expect(t, s.Run(t, "why", "--job", "1", "--for", "6s"), 0, prefix+"1 job ")
		expect(t, s.runOn(t, "login2", "logs", "1"), 0, testrig.GPUUUID(1)+","+testrig.GPUUUID(2))
		screen := s.monitor(t, "--slurm")
		screen.Type("J")
		s.see(t, screen, `pair +2 jobs`, `│ +1 .*running`, `│ +2 .*queued`)
		screen.Type("q")

		expect(t, s.runOn(t, "login2", "cancel", "pair"), 0, "cancelled 2 jobs")
		if j := s.jobs(t, "1")[0]; j.State != job.Cancelled || j.PeakMemoryBytes.Or(0) == 0 || int(j.MeanUtilizationPercent.Or(0)) != 87 || j.Verdict != usage.Working {
			t.Errorf("%+v", j)
		}
		expect(t, s.runOn(t, "login2", "retry", "2"), 0, "3\n")
		s.slurm(t, "scancel", s.running(t, "3").SlurmJob)
		expect(t, s.Run(t, "wait", "2"), 1, "job 3 (pair) was cancelled: cancelled in Slurm")
		t.Log(expect(t, s.Run(t, "jobs"), 0, "3 cancelled on Slurm").Stdout)
	})
}

func TestJobsThatSlurmRefusesOrDrops(t *testing.T) {
	testrig.Race(t)
	if !inside(t) {
		return
	}
	s := login(t)
	expect(t, s.Run(t, "submit", "--slurm", "--sbatch", "-p nowhere", "--", "true"), 1, "nothing was queued", "invalid partition specified: nowhere")
	expect(t, s.Run(t, "submit", "--slurm", "--sbatch=--array=1-3", "--", "true"), 2, "use --each")
	expect(t, s.Run(t, "submit", "--slurm", "--share", "1G", "--", "true"), 2, "Slurm chooses the GPUs")
	if jobs, queue := s.jobs(t, "--slurm"), s.slurm(t, "squeue", "-h"); len(jobs) > 0 || queue != "" {
		t.Fatalf("left behind: %v %s", jobs, queue)
	}

	held := strings.TrimSpace(expect(t, s.Run(t, "submit", "--slurm", "--sbatch=--hold", "--", "true"), 0).Stdout)
	j := s.jobs(t, held)[0]
	if !strings.HasPrefix(j.Reason, "Slurm: JobHeld") {
		t.Errorf("it waits for %q", j.Reason)
	}
	s.slurm(t, "scancel", j.SlurmJob)
	expect(t, s.Run(t, "submit", "--slurm", "--", "true"), 0) // while jobs run, devtop asks sooner
	// A job on this host takes the next id, and one command then reaches both.
	here := strings.TrimSpace(expect(t, s.Run(t, "submit", "--", "true"), 0).Stdout)
	if expect(t, s.Run(t, "wait", here, held), 1, "1 done", "job "+held+" was cancelled"); here == held {
		t.Errorf("both are job %s", here)
	}
}

func TestAJobThatSlurmRunsAgainKeepsBothLogs(t *testing.T) {
	testrig.Race(t)
	if !inside(t) {
		return
	}
	s := login(t)
	expect(t, s.Run(t, "submit", "--slurm", "--", "sh", "-c", "echo attempt $DEVTOP_JOB_ATTEMPT; test $DEVTOP_JOB_ATTEMPT = 2 || exec sleep 1000"), 0)
	id := s.running(t, "1").SlurmJob
	s.until(t, "its first line", func() bool { return s.Run(t, "logs", "1").Stdout != "" })
	s.slurm(t, "scontrol", "requeue", id)
	s.until(t, "it to be queued", func() bool { return s.slurm(t, "squeue", "-hj", id, "-o", "%T") == "PENDING\n" })
	if j := s.jobs(t, "1")[0]; j.State != job.Queued {
		t.Fatal(j.Sentence())
	}
	// A node refuses a job that starts again in the second in which it was ended.
	s.slurm(t, "scontrol", "update", "jobid="+id, "starttime=now+2")
	if j := s.finish(t)[0]; j.State != job.Done || j.Attempts != 2 {
		t.Errorf("%s after %d attempts", j.Sentence(), j.Attempts)
	}
	expect(t, s.Run(t, "logs", "1", "--attempt", "1"), 0, "attempt 1")
}

func TestASweepOnSlurmIsPausedThrottledAndRetriedWithAChange(t *testing.T) {
	if !inside(t) {
		return
	}
	s := login(t).nobody(t)
	expect(t, s.Run(t, "submit", "--slurm", "--sbatch", "--begin=now+3600", "--name", "s", "--each", "n=1..3", "--each", "v=old", "--", "sh", "-c", "echo {n}{v}; [ {v} = new ]"), 0)
	array, _, _ := strings.Cut(s.jobs(t, "1")[0].SlurmJob, "_")
	expect(t, s.Run(t, "pause", "2-3"), 0, "paused 2 jobs")
	expect(t, s.Run(t, "set", "s", "--time", "1h"), 2, "devtop retry")
	expect(t, s.Run(t, "set", "s", "--max-parallel", "1"), 0, "changed 3 jobs")
	if shown := s.slurm(t, "scontrol", "show", "job", array); !strings.Contains(shown, "ArrayTaskThrottle=1") || !strings.Contains(shown, "JobHeldUser") {
		t.Error(shown)
	}
	s.slurm(t, "scontrol", "update", "JobId="+array, "StartTime=now")
	expect(t, s.Run(t, "wait", "1"), 1)
	expect(t, s.Run(t, "jobs"), 0, "2 paused")
	expect(t, s.Run(t, "resume", "s"), 0, "resumed 2 jobs")
	expect(t, s.Run(t, "wait", "s"), 1, "3 failed")
	expect(t, s.Run(t, "retry", "3", "--set", "v=new", "--sbatch", "--begin=now"), 0, "4\n")
	expect(t, s.Run(t, "wait", "4"), 0)
	expect(t, s.Run(t, "logs", "4"), 0, "3new")
}
