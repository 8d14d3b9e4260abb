package onslurm

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample returns a copy of a store of version 1, with no Slurm to ask. It has jobs 1 to 3 in two
// arrays. The first has posted its end, and the second its start.
func sample(t *testing.T) (*Cluster, *store.Index) {
	t.Setenv("PATH", "")
	c := &Cluster{Dir: t.TempDir()}
	must(t, os.CopyFS(c.Dir, os.DirFS("testdata/v1")))
	index := c.Store().Index()
	t.Cleanup(index.Close)
	must(t, errors.Join(index.Refresh(), c.Sync(index)))
	return c, index
}

func TestAStoreOfVersion1Opens(t *testing.T) {
	c, index := sample(t)
	var got []string
	for _, e := range index.Entries {
		j := e.Job()
		got = append(got, strings.Join([]string{j.SlurmJob, string(j.State), j.Node, j.Command}, "|"))
	}
	if want := []string{"120_0|failed|n1|echo 1", "120_1|running|n2|echo 2", "121|queued||echo 3"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if p, err := c.readPlan(1, 1); err != nil || p.Commands[1].String() != "echo 2" || p.Submission.TimeLimit != time.Hour {
		t.Errorf("the plan is %+v, %v", p, err)
	}
	if problem := c.Problem(index); !strings.Contains(problem, "no Slurm here") {
		t.Errorf("the problem is %q", problem)
	}
}

func TestAJobThatPostedNoEndGetsSlurms(t *testing.T) {
	const prefix = "slurmstepd-n2: error: *** JOB 122 ON n2 CANCELLED AT 2026-01-05T10:00:00 "
	for _, row := range []struct {
		id                    int
		state, messages, want string
	}{
		{2, "RUNNING", "", "is running"},
		{2, "COMPLETING", "", "is running"},
		{2, "NODE_FAIL", prefix + "DUE TO NODE FAILURE ***", "was lost: its end was not seen; Slurm says node fail"},
		{2, "", prefix + "DUE TO TIME LIMIT ***", "timed out: it reached its time limit of 1h"},
		{2, "", prefix + "***", "was cancelled: cancelled in Slurm"},
		{2, "", "", "was lost: its end was not seen, and Slurm no longer knows it"},
		{2, "PREEMPTED", "", "was cancelled: Slurm preempted it for another job, and did not queue it again"},
		{2, "", prefix + "DUE TO PREEMPTION ***", "was cancelled: Slurm preempted it for another job, and did not queue it again"},
		{2, "OUT_OF_MEMORY", "", "failed: it used more memory than Slurm gave it"},
		{2, "", prefix + "DUE to SIGNAL Terminated ***", "was cancelled: cancelled in Slurm"},
		{3, "CANCELLED", "", "was cancelled: cancelled in Slurm"},
		{3, "FAILED", "exec: devtop: not found", "failed: it did not start: exec: devtop: not found"},
	} {
		c, index := sample(t)
		e := index.Find(row.id)
		task := e.Task()
		must(t, os.WriteFile(c.messagesPath(task.First, task.Index), []byte(row.messages), 0o600))
		var lines store.Lines
		c.settle(&lines, index, e, slurm.Job{State: row.state})
		must(t, errors.Join(c.Store().Post("end", lines), c.Sync(index)))
		if got := e.Job().Sentence(); !strings.HasSuffix(got, "(lr) "+row.want) {
			t.Errorf("%+v: %s", row, got)
		}
	}
}

func TestAJobAfterAFailedOneIsCancelledWithoutSlurm(t *testing.T) {
	c, index := sample(t)
	w, err := c.Store().Write()
	must(t, err)
	_, err = c.Submit(t.Context(), w, index, 4, store.Submission{Slurm: &store.Slurm{}, After: [][2]int{{1, 3}}}, []store.Command{{Line: "true"}}, store.Lines{})
	w.Close()
	must(t, errors.Join(err, index.Refresh(), c.Sync(index)))
	if j := index.Find(4).Job(); j.State != job.Cancelled || j.Reason != "it comes after job 1, which failed" {
		t.Error(j.Sentence())
	}
}

func TestFlagsAsPeopleTypeThem(t *testing.T) {
	got, err := ParseFlags([]string{" -p  gpu\t--comment='a $b' ", `-C "a100|h100"`})
	if want := []string{"-p", "gpu", "--comment=a $b", "-C", "a100|h100"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"job.sh", "--mem=1G job.sh", "-p 'gpu", "-a1-3", "--output x", "--out=x", "-D /tmp", "--"} {
		if _, err := ParseFlags([]string{bad}); !errors.Is(err, devices.ErrInvalid) {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func TestWhoSaysHowManyGPUs(t *testing.T) {
	for _, c := range []struct {
		count            int // -1 is -d cpu
		flags, env, want string
	}{
		{0, "", "", "--gres=gpu:1"},
		{2, "--gres=lscratch:10", "", "--gres=gpu:2,lscratch:10"},
		{0, "--gres=gpu:4 --gres tmp:10G --gres-flags=enforce-binding", "", "--gres=gpu:1,tmp:10G"},
		{2, "--gres=gpu:h100", "", "--gres=gpu:h100:2"},
		{2, "--gres=nic,gpu:3", "SBATCH_GPUS=1", "--gres=gpu:3,nic"},
		{0, "--gres=shard:2", "", "--gres=shard:2"},
		{0, "-G2", "SBATCH_GRES=gpu:1,nic", "--gres=nic"},
		{0, "--tres-per-task=cpu=2,gres/gpu=1", "", ""},
		{0, "-n 4 --ntasks-per-gpu=2", "", ""},
		{2, "--ntasks-per-gpu=2", "", "--gres=gpu:2"},
		{0, "", "SBATCH_GRES=gpu:h100:2,nic", "--gres=gpu:h100:2,nic"},
		{0, "--gres=nic", "SBATCH_GRES=gpu:h100:2", "--gres=gpu:h100:2,nic"},
		{0, "", "SBATCH_GRES=nic", "--gres=gpu:1,nic"},
		{0, "", "SBATCH_GPUS=3", "SBATCH_GPUS=3"},
		{0, "", "SBATCH_GPUS_PER_NODE=h100:2", "SBATCH_GPUS_PER_NODE=h100:2"},
		{3, "", "SBATCH_GPUS_PER_NODE=h100:2", "--gres=gpu:h100:3"},
		{-1, "", "SBATCH_GRES=gpu:1,nic SBATCH_GPUS=1", "--gres=nic"},
	} {
		want := store.Want{Count: max(c.count, 0), CPU: c.count < 0}
		flags, env := askForGPUs(want, strings.Fields(c.flags), mask.ParseEnv(strings.Fields(c.env)))
		if got := strings.Join(append(flags, env.List()...), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAPlanThatTheJournalLacksIsKept(t *testing.T) {
	c, index := sample(t)
	long := time.Now().Add(-strayAfter - time.Hour)
	must(t, errors.Join(os.Mkdir(c.arrayDir(4), 0o700), os.Mkdir(c.arrayDir(5), 0o700), os.Chtimes(c.arrayDir(5), long, long)))
	c.removeFinishedArrays(index)
	for first, want := range map[int]bool{1: true, 4: true, 5: false} {
		if _, err := os.Stat(c.arrayDir(first)); (err == nil) != want {
			t.Errorf("array %d: %v", first, err)
		}
	}
}

func TestALongJobHasItsGraceBeforeSlurmsLimit(t *testing.T) {
	for limit, want := range map[time.Duration]time.Duration{0: 0, time.Minute: 0, time.Hour: 30 * time.Second} {
		if got := early(&store.Submission{TimeLimit: limit}); got != want {
			t.Errorf("with --time %v, it is ended %v early", limit, got)
		}
	}
}

func TestAnEndThatIsPostedBeforeItsSubmissionIsRecordedCounts(t *testing.T) {
	c, index := sample(t)
	var end, submission store.Lines
	end.End(4, time.Now(), store.End{State: job.Done})
	must(t, errors.Join(c.Store().Post("4.0001.2-end", end), c.Sync(index)))
	submission.Submit(4, store.Submission{Slurm: &store.Slurm{}}, []store.Command{{Line: "true"}})
	w, err := c.Store().Write()
	must(t, errors.Join(err, w.Append(submission)))
	// One that was overtaken meanwhile is refused. It comes after a failed job, so it needs no sbatch.
	_, err = c.Submit(t.Context(), w, index, 4, store.Submission{Slurm: &store.Slurm{}, After: [][2]int{{1, 1}}}, []store.Command{{Line: "true"}}, store.Lines{})
	if w.Close(); err == nil || !strings.Contains(err.Error(), "went ahead") {
		t.Errorf("an overtaken submission gives %v", err)
	}
	if must(t, c.Sync(index)); index.Find(4).State != job.Done {
		t.Error(index.Find(4).Job().Sentence())
	}
}
