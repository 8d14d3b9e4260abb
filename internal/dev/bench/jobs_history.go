//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/store"
)

// timeHistory times the list of jobs when many have finished.
func timeHistory(t *table, a account) error {
	const slowestListMS = 100
	many, first := *manyJobs, len(t.rows)
	timeList := func(measure, want string, args ...string) (err error) {
		var f figure
		for i := 0; i < a.lab.runs && err == nil; i++ {
			err = a.time(&f, want, args...)
		}
		if len(t.rows) == first {
			t.check(measure, under(f.median(), slowestListMS), f)
		} else {
			t.add(measure, f)
		}
		return err
	}
	return errors.Join(
		a.submit(&figure{}, 1, "echo epoch 9/9 loss 0.31 accuracy 0.9 val_loss 0.44 val_accuracy 0.8 lr 0.001; sleep 2"), a.wait(1), a.copyFinished(many-1),
		timeList(fmt.Sprintf("`jobs` with %d finished, ms", many), fmt.Sprint(many, " done"), "jobs"),
		a.timePage(t, slowestListMS),
		timeList("… with `--all --json`, ms", fmt.Sprint(`"done":`, many), "jobs", "--all", "--json"),
		a.copyFinished((growth-1)*many),
		timeList(fmt.Sprintf("`jobs` with %d finished, ms", growth*many), fmt.Sprint(growth*many, " done"), "jobs"),
	)
}

// timePage times the monitor's jobs page, from its key to its rows.
func (a account) timePage(t *table, limitMS float64) error {
	var f figure
	p := a.lab.devtop()
	p.opens, p.opened = "J", "val_loss"
	for range a.lab.runs {
		s, err := a.lab.watch(p, []string{"HOME=" + a.home, "NVML_STANDIN_IDLE=all"})
		if err != nil {
			return err
		}
		s.close()
		f.add(milliseconds(s.opening))
	}
	t.check("… on the monitor's jobs page, ms", under(f.median(), limitMS), f)
	return nil
}

// runnerPeak returns the most memory, in KiB, that the runner has had resident.
func (a account) runnerPeak() (float64, error) {
	pid, err := a.helper(self.Runner)
	if err != nil {
		return 0, err
	}
	return status(pid, "VmHWM")
}

func (a account) store() store.Store {
	return manage.ChannelIn(a.home + "/.local/state/devtop").Store()
}

// copyFinished adds jobs with the whole record of job 1, which really ran. Each is a submission of
// its own, which is the most to read.
func (a account) copyFinished(count int) error {
	jobs := a.store()
	index := jobs.Index()
	defer index.Close()
	w, err := jobs.Write()
	if err != nil {
		return err
	}
	defer w.Close()
	if err := index.Refresh(); err != nil || index.Find(1) == nil {
		return errors.Join(errors.New("job 1 has no record"), err)
	}
	model := index.Find(1)
	submission, submissionErr := model.Batch.Submission()
	start, startErr := model.Start()
	end, endErr := model.End()
	first, err := w.Reserve(count, 0)
	var lines store.Lines
	for id := first; id < first+count; id++ {
		lines.Submit(id, *submission, []store.Command{{Line: store.Raw("python train.py --config large.yaml --seed " + strconv.Itoa(id))}})
		lines.Start(id, 1, start)
		lines.Process(id, start.Supervisor)
		lines.End(id, time.Now(), end)
	}
	return errors.Join(submissionErr, startErr, endErr, err, w.Append(lines))
}
