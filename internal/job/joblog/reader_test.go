package joblog_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/job/joblog"
)

var start = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func read(command, log string) *joblog.Reader {
	r := joblog.NewReader(start, command)
	r.Feed([]byte(log), start)
	r.End()
	return r
}

// bar is one drawing of a tqdm bar.
func bar(label string, n, total int, postfix string) string {
	if label != "" {
		label += ": "
	}
	return fmt.Sprintf("\r%s%3d%%|██▍  | %d/%d [00:%02d<00:30,  2.00it/s%s]", label, 100*n/total, n, total, min(n, 59), postfix)
}

func below(drawing string) string { return "\n" + drawing + "\x1b[A" }

func wholeBar(label string, total int) string {
	return bar(label, 0, total, "") + bar(label, total/2, total, "") + bar(label, total, total, "") + "\n"
}

func lines(from, to int, format string) string {
	var log strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&log, format+"\n", i)
	}
	return log.String()
}

func TestProgressIsOfTheWholeJob(t *testing.T) {
	t.Parallel()
	const unknown = -1
	for _, c := range []struct {
		name, command, log string
		want               float64
	}{
		{"a bar", "", bar("", 0, 40, "") + bar("", 10, 40, ""), 0.25},
		{"a bar in ASCII", "", "\r 35%|###5      | 7/20 [00:07<00:13,  1.00it/s]", 0.35},
		{"a download", "", bar("Downloading shards", 1, 4, ""), unknown},
		{"a download in bytes", "", "\rmodel.bin:  40%|██  | 200M/500M [00:02<00:03, 99MB/s]", unknown},
		{"a Keras download", "", " 4000/9000 [=====>......] - ETA: 3s", unknown},
		{"a bar after a finished one", "", wholeBar("", 700) + bar("", 3, 30, ""), 0.1},
		{"a bar that keeps starting again", "", wholeBar("", 50) + bar("", 5, 50, ""), unknown},
		{"an evaluation below the bar", "", bar("", 30, 100, "") + "{'loss': 0.5, 'epoch': 0.9}\n" + below(bar("", 0, 12, "")), 0.3},
		{"a validation bar last", "", "Epoch 2/4\n" + wholeBar("train", 80) + bar("Validating", 1, 10, ""), 0.5},
		{"nested bars", "", bar("", 0, 4, "") + bar("", 1, 4, "") + below(bar("", 50, 100, ", loss=0.3")), 0.375},
		{"three bars", "", bar("", 0, 2, "") + below(bar("", 1, 10, "")) + below(bar("", 90, 90, "")), 0.05},
		{"summaries from 1", "", lines(1, 3, "epoch %d/10 loss 0.31"), 0.3},
		{"summaries from 0", "", lines(0, 2, "epoch %d/10 loss 0.31"), 0.3},
		{"the last epoch as the total", "", lines(0, 4, "Epoch %d/24\ntrain Loss: 0.5"), 4.0 / 25},
		{"a heading", "", "Epoch 3 of 10\n", 0.2},
		{"epochs and steps", "", "Epoch [2/5], Step [300/600], Loss: 0.2\n", 0.3},
		{"two bare fractions", "", "[0/4][0/10] Loss_D: 1.5\n[1/4][5/10] Loss_D: 1.2\n", 0.375},
		{"steps that go on through epochs", "", "epoch 1/4 step 90/400 loss 1.0\nepoch 2/4 step 120/400 loss 0.9\n", 0.3},
		{"steps before the epoch", "", "[step=100/1000,epoch=0]\n", 0.1},
		{"a bar before each summary", "", wholeBar("", 60) + "Epoch 1/4 loss 0.9\n" + bar("", 30, 60, ""), 0.375},
		{"many lines in an epoch", "", strings.Repeat("epoch 1/2 loss 0.5\n", 10) + strings.Repeat("epoch 2/2 loss 0.4\n", 5), 0.75},
		{"Keras", "", "Epoch 2/4\n\r\x1b[1m15/30\x1b[0m \x1b[32m━━━━\x1b[0m 1s 9ms/step - loss: 0.6", 0.375},
		{"Keras without bars", "", "Epoch 1/4\n30/30 - 2s - 60ms/step - loss: 0.6\n", 0.25},
		{"epochs without a total", "", bar("Epoch 0", 9, 9, "") + bar("Epoch 1", 3, 9, ""), unknown},
		{"the total in the command", "python t.py --max-epochs 4", bar("Epoch 0", 10, 10, "") + bar("Epoch 1", 5, 10, ""), 0.375},
		{"the total as an override", "python t.py trainer.max_steps=200 warmup_steps=9", "step 50 loss 0.4\n", 0.25},
		{"a total as Python lets it be typed", "python t.py --max-steps 100_000", "step 50 loss 0.4\n", 0.0005},
		{"the total in the settings", "", "Namespace(amp=False, epochs=10, resume=None, iou=0.7)\nEpoch: [0][5/10] Loss 2.1 (2.3)\n", 0.05},
		{"a setting that is no total", "", "warmup_epochs: 5\neval_steps = 20\nEpoch 1 step 10 loss 0.3\n", unknown},
		{"steps past their total", "", "max_iters = 10\niter 50: loss 0.3\n", unknown},
		{"JSON", "", `{"step": 25, "total_steps": 100, "loss": 0.3}` + "\n", 0.25},
		{"the best epoch", "", lines(1, 6, "epoch %d/10 loss 0.3") + "best epoch 1, loaded from epoch 1\n", 0.6},
		{"folds", "", "Fold 1/2\n" + lines(1, 4, "epoch %d/4 loss 0.3") + "Fold 2/2\n" + lines(1, 2, "epoch %d/4 loss 0.3"), 0.75},
		{"trainings without a count", "", lines(1, 4, "epoch %d/4 loss 0.3") + lines(1, 2, "epoch %d/4 loss 0.3"), unknown},
		{"ranks that lag", "", "step 2/100 loss 1.0\nstep 1/100 loss 1.0\nstep 30/100 loss 0.5\nstep 29/100 loss 0.5\n", 0.3},
		{"items", "", lines(1, 5, "wrote file %d/20"), 0.25},
		{"one fraction", "", "passed 3/4 checks\n", unknown},
		{"dates", "", lines(1, 9, "[%02d/12 10:00:00] alive"), unknown},
		{"patience", "", lines(1, 4, "epoch %[1]d loss 0.5 patience %[1]d/5"), unknown},
		{"rounds", "", lines(1, 4, "Round %d/8: acc 0.5"), 0.5},
		{"a part that is done", "", "25.0% done\n", 0.25},
		{"a percentage", "", "Progress: 45%\n", 0.45},
		{"a table", "", "Epoch  mem  box_loss  Size\n\r  3/10  2G  0.51  640: 50%|██  | 4/8 [00:01<00:01, 2it/s]", 0.25},
	} {
		if got := read(c.command, c.log).Results(start).Progress.Or(unknown); math.Abs(got-c.want) > 1e-4 {
			t.Errorf("%s: progress is %v, want %v", c.name, got, c.want)
		}
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	for log, want := range map[string]string{
		"epoch 3/10 loss 0.31":                                               "loss=0.31",
		"Epoch 2 - Train Loss: 0.83, Val Pixel-Acc: 91.2%":                   "train_loss=0.83 val_pixel_acc=91.2",
		"Epoch: [3][50/391]\tTime 0.02 (0.03)\tLoss 2.1 (2.3)":               "loss=2.1",
		"Loss 0.5\nTest: [0/79] Loss 0.9 (0.8)":                              "loss=0.5 test_loss=0.9",
		"train Loss: 0.3 Acc: 0.9\nval Loss: 0.4 Acc: 0.8":                   "acc=0.9 train_loss=0.3 val_acc=0.8 val_loss=0.4",
		"step 1 val_loss=0.4, loss=0.2":                                      "loss=0.2 val_loss=0.4",
		"step 1 val loss 0.4, loss 0.2":                                      "loss=0.2 val_loss=0.4",
		`{"step": 3, "kl": 1e-3, "eval/loss": NaN, "note": "x"}`:             "eval/loss=nan kl=0.001",
		"{'loss': '0.72', 'learning_rate': 4.4e-06, 'epoch': 0.14}":          "learning_rate=4.4e-06 loss=0.72",
		"loss: tensor(0.25, grad_fn=<Mean>) acc np.float64(0.5)":             "acc=0.5 loss=0.25",
		"iter 5: loss -inf, time 46.00ms, tokens: 1,024":                     "loss=-inf tokens=1024",
		"iter 5: loss: 0,31, acc=91,5% lr=0.1":                               "lr=0.1",
		"iter 5: loss -nan, gain +inf":                                       "gain=inf loss=nan",
		"step 5 loss: [5.e-03] acc 1.":                                       "acc=1 loss=0.005",
		"acc: 0.5\nacc: 1\nval_loss=0":                                       "acc=1 val_loss=0",
		"train: acc=0.8 | val: acc=0.7 *":                                    "acc=0.8 val_acc=0.7",
		"Epoch 1/9 ━━ 4/40 0:00:04 8.27it/s train_loss: 0.4":                 "train_loss=0.4",
		"the final loss is 0.125.":                                           "final_loss=0.125",
		"Accuracy: 9871/10000 (98.7%)":                                       "accuracy=98.7",
		"[10]\ttrain-rmse:0.3\tvalid-rmse:0.4":                               "train_rmse=0.3 valid_rmse=0.4",
		"12:00:01 INFO train.py:88 loss=0.5":                                 "loss=0.5",
		"|    ep_rew_mean   | 22.5  |":                                       "ep_rew_mean=22.5",
		"epoch,loss,val_loss\n1,0.5,0.6\n2,0.4,nan":                          "loss=0.4 val_loss=nan",
		"Class  Images  mAP50\n all  20  0.9\n cat  10  0.7":                 "map50=0.9",
		"energy: -1.5\nenergy: -1.7\nenergy: -1.8":                           "energy=-1.8",
		bar("", 1, 9, ", v_num=3, loss=0.12345") + bar("", 2, 9, ", loss=2"): "loss=2",
		bar("", 1, 9, "") + "val_loss: 0.7":                                  "val_loss=0.7",

		"precision: 16\ndropout: 0.1\nloss_weight: 0.5\nlr = 0.01": "",
		"Namespace(amp=False, iou=0.7, resume=None)":               "",
		"val_loss improved from 0.9 to 0.8":                        "",
		`"GET /loss?limit=20 HTTP/1.1" 200 - error 404`:            "",
		"time cost: 3.5\nused 69.37 GB, percent = 3.6%":            "",
		"Traceback (most recent call last):\n    loss = 0.5\n":     "",
	} {
		metrics := read("", log).Results(start).Metrics
		var got []string
		for _, name := range slices.Sorted(maps.Keys(metrics)) {
			got = append(got, name+"="+metrics[name].String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}

func TestDivergence(t *testing.T) {
	t.Parallel()
	good := lines(1, 1, "epoch %d/10 loss 0.5")
	for log, want := range map[string]string{
		good + lines(2, 10, "epoch %d/10 loss nan"):                 "diverged at 20%",
		good + "val_loss=nan\n":                                     "diverged at 10%",
		"loss inf\nloss inf\n":                                      "diverged",
		good + "epoch 2/10 loss nan\nepoch 3/10 loss 0.4\n":         "",
		"best_loss: inf\n" + good + "best_loss: inf\n":              "",
		"initial loss: inf\n" + lines(1, 5, "epoch %d/10 loss 0.5"): "",
		lines(1, 5, "epoch %d/10 loss 0.5 precision nan"):           "",
	} {
		got := ""
		if d := read("", log).Results(start).Diverged; d != nil {
			got = d.String()
		}
		if got != want {
			t.Errorf("%q: %q, want %q", log, got, want)
		}
	}
	running := joblog.NewReader(start, "")
	running.Feed([]byte(good+"epoch 2/10 loss nan\n"), start)
	if d := running.Results(start).Diverged; d != nil {
		t.Errorf("one bad step of a running job counts as %v", d)
	}
}

func TestAnUnfinishedLineIsReadOnlyIfItIsABar(t *testing.T) {
	t.Parallel()
	r := joblog.NewReader(start, "")
	r.Feed([]byte("epoch 3/1"), start)
	r.CaughtUp()
	if got := r.Results(start).Progress; got.Or(-1) != -1 {
		t.Errorf("half a line gives the progress %v", got)
	}
	r = joblog.NewReader(start, "")
	r.Feed([]byte(bar("", 5, 10, ", loss=0.5")), start)
	r.CaughtUp()
	if got := r.Results(start); got.Progress.Or(0) != 0.5 || !got.EstimatedEnd.Or(start).Equal(start.Add(30*time.Second)) {
		t.Errorf("a bar gives %+v", got)
	}
}

// The job starts slowly, and spends a third of each epoch on validation.
func TestTimeLeftIsWithinAFifth(t *testing.T) {
	t.Parallel()
	const epochs, batches, batch, startUp = 10, 20, time.Second, 15 * time.Second
	end := start.Add(2*startUp + epochs*batches*batch*3/2)
	r, now := joblog.NewReader(start, ""), start.Add(startUp)
	say := func(text string, took time.Duration) {
		now = now.Add(took)
		r.Feed([]byte(text), now)
		r.CaughtUp()
		got := r.Results(now)
		if left := end.Sub(now); got.Progress.Or(0) > 0.2 && left > 0 {
			if off := got.EstimatedEnd.Or(start).Sub(end).Abs(); off > left/5 {
				t.Fatalf("at %v, with %v left, the estimate is off by %v", got.Progress, left, off)
			}
		}
	}
	for epoch := 1; epoch <= epochs; epoch++ {
		say(fmt.Sprintf("Epoch %d/%d\n", epoch, epochs), 0)
		if epoch == 1 {
			say("compiling\n", startUp)
		}
		for i := 1; i <= batches; i++ {
			say(bar("", i, batches, ", loss=0.5"), batch)
		}
		say("\nval_loss 0.4\n", batches*batch/2)
	}
	if got := r.Results(end.Add(time.Hour)).EstimatedEnd; !got.Or(start).Equal(start) {
		t.Errorf("a job that is long overdue ends at %v", got)
	}
}

func TestHistoryIsBoundedAndKeepsItsEnds(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 3, joblog.MaxPoints, 5*joblog.MaxPoints + 1} {
		r := joblog.NewReader(start, "")
		for i := 1; i <= n; i++ {
			r.Feed(fmt.Appendf(nil, "step %d/%d loss %d.5\n", i, n, i), start.Add(time.Duration(i)*time.Second))
		}
		points := r.History()[0].Points
		last := points[len(points)-1]
		if len(points) > joblog.MaxPoints || len(points) < min(n, joblog.MaxPoints/2-1) || points[0].Value != 1.5 {
			t.Errorf("%d values give %d points, from %v", n, len(points), points[0])
		}
		if want := float64(n); float64(last.Value) != want+0.5 || last.Seconds != want || last.Step.Or(0) != want || last.Progress.Or(0) != 1 {
			t.Errorf("%d values end with %+v", n, last)
		}
	}
}

func TestManyNamesDoNotPushOutTheLoss(t *testing.T) {
	t.Parallel()
	log := lines(1, 20000, "step 1 name%d=0.5") + "val_loss 0.25\n" + lines(1, 20000, "step 1 class%d_acc=0.5")
	if got := read("", log).Results(start).Metrics; len(got) != joblog.MaxMetrics || got["val_loss"] != 0.25 {
		t.Errorf("%d metrics, with val_loss %v", len(got), got["val_loss"])
	}
}

func TestHeadlineTakesOneOfEachKindFirst(t *testing.T) {
	t.Parallel()
	names := strings.Fields("lr box_loss loss val_acc val_loss acc grad_norm")
	if got := joblog.Headline(names, 3); !slices.Equal(got, []string{"loss", "val_loss", "val_acc"}) {
		t.Errorf("got %q", got)
	}
	if got := joblog.Headline([]string{"energy"}, 3); !slices.Equal(got, []string{"energy"}) {
		t.Errorf("with no known name, got %q", got)
	}
	if joblog.GoalOf("val/wer") != joblog.Lower || joblog.GoalOf("eval_f1") != joblog.Higher || joblog.GoalOf("loss_scale") != joblog.NoGoal {
		t.Error("a goal is wrong")
	}
}
