//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/store"
)

// timeHistory times the list of jobs when many have finished.
func timeHistory(t *table, a account) error {
	many := *manyJobs
	timeList := func(measure, want string, args ...string) (err error) {
		var f figure
		for i := 0; i < a.lab.runs && err == nil; i++ {
			err = a.time(&f, want, args...)
		}
		t.add(measure, f)
		return err
	}
	return errors.Join(
		a.submit(&figure{}, 1, "sleep 2"), a.wait(1), a.copyFinished(many-1),
		timeList(fmt.Sprintf("`jobs` with %d finished, ms", many), fmt.Sprint(many, " done"), "jobs"),
		timeList("… with `--all --json`, ms", fmt.Sprint(`"done":`, many), "jobs", "--all", "--json"),
		a.copyFinished((growth-1)*many),
		timeList(fmt.Sprintf("`jobs` with %d finished, ms", growth*many), fmt.Sprint(growth*many, " done"), "jobs"),
	)
}

// runnerPeak returns the most memory, in KiB, that the runner has had resident.
func (a account) runnerPeak() (float64, error) {
	pids, err := procinfo.PIDs()
	for _, pid := range pids {
		if procinfo.Title(pid) == string(self.Runner) && procinfo.StartedWith(pid, "HOME="+a.home) {
			return status(pid, "VmHWM")
		}
	}
	return 0, errors.Join(errors.New("there is no runner"), err)
}

// copyFinished adds jobs with the whole record of job 1, which really ran. Each is a submission of
// its own, which is the most to read.
func (a account) copyFinished(count int) error {
	jobs := manage.ChannelIn(a.home + "/.local/state/devtop").Store()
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
	submission, submissionErr := index.Submission(model.Batch)
	start, startErr := index.Start(model)
	end, endErr := index.End(model)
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
