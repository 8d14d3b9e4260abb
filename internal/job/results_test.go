package job

import (
	"math"
	"slices"
	"testing"

	"github.com/devtop/devtop/internal/job/joblog"
)

func TestTheBestJobIsNamedOnlyWhenItIsClear(t *testing.T) {
	t.Parallel()
	sweep := func(metric string, values ...float64) (jobs []Job) {
		for i, value := range values {
			jobs = append(jobs, Job{ID: i + 1, Submission: 1, State: Done, Metrics: joblog.Metrics{metric: joblog.Value(value)}})
		}
		return jobs
	}
	failed, unrelated := sweep("val_loss", 0.1, 0.3, 0.2), sweep("val_loss", 0.1, 0.2)
	failed[0].State = Failed
	unrelated[1].Submission, unrelated[1].Name = 2, "other"
	for want, jobs := range map[string][]Job{
		"best: job 2, with val_loss 0.2": sweep("val_loss", math.NaN(), 0.2, 0.3),
		"best: job 1, with eval_f1 0.9":  sweep("eval_f1", 0.9, 0.2, 0.2),
		"best: job 3, with val_loss 0.2": failed,
	} {
		if got := BestWords(jobs); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for why, jobs := range map[string][]Job{
		"a tie": sweep("val_loss", 0.2, 0.2), "one job": sweep("val_loss", 0.2), "no validation": sweep("loss", 0.1, 0.2),
		"no known goal": sweep("val_energy", 1, 2), "two sweeps": unrelated,
	} {
		if got := BestWords(jobs); got != "" {
			t.Errorf("%s: %s", why, got)
		}
	}
}

func TestCommandsKeepWhatDiffers(t *testing.T) {
	t.Parallel()
	got := Differences([]Job{
		{Submission: 1, Command: "python train.py --data /big --lr 0.1 --shift -1 --fast"},
		{Submission: 2, Command: "python train.py --data /big --lr 0.2 --shift -1 --fast depth=3"},
		{Submission: 3, Command: "python plot.py --lr 0.1"},
	})
	if want := []string{"python train.py ... --lr 0.1 ... --fast", "python train.py ... --lr 0.2 ... --fast depth=3", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
