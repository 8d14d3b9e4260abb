//go:build linux && cgo

package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/store"
)

type history struct{ list, longList, listAll, runner figure }

// measureHistory measures devtop with many jobs queued, and with many finished.
func measureHistory(l *lab, many int) (h history, err error) {
	err = withSpooler(l, openDevtopJobs, func(s spooler) error {
		if err := s.submit(many, "sleep", "3600"); err != nil {
			return err
		}
		time.Sleep(3 * time.Second)
		peak, err := s.(devtopJobs).runnerPeak()
		h.runner = one(peak / 1024)
		return err
	})
	if err != nil {
		return h, err
	}
	err = withSpooler(l, openDevtopJobs, func(s spooler) error {
		d := s.(devtopJobs)
		timeList := func(f *figure, want string, args ...string) (err error) {
			for i := 0; i < 3*l.runs && err == nil; i++ {
				err = timeCommand(l.command(d.env, d.path, args...), want, f)
			}
			return err
		}
		return errors.Join(
			d.submit(1, "sleep", "2"), d.wait(1), d.copyFinished(many-1),
			timeList(&h.list, fmt.Sprint(many, " done"), "jobs"), timeList(&h.listAll, fmt.Sprint(`"done":`, many), "jobs", "--all", "--json"),
			d.copyFinished(9*many), timeList(&h.longList, fmt.Sprint(10*many, " done"), "jobs"),
		)
	})
	return h, err
}

// runnerPeak returns the most memory, in KiB, that the runner has had resident.
func (d devtopJobs) runnerPeak() (float64, error) {
	pids, err := procinfo.PIDs()
	for _, pid := range pids {
		if procinfo.Title(pid) == procinfo.RunnerTitle && procinfo.StartedWith(pid, "HOME="+d.home) {
			return status(pid, "VmHWM")
		}
	}
	return 0, errors.Join(errors.New("there is no runner"), err)
}

// copyFinished adds jobs with the whole record of job 1, which really ran. Each is a submission of
// its own, which is the most to read.
func (d devtopJobs) copyFinished(count int) error {
	jobs := local.ChannelIn(d.home + "/.local/state/devtop").Store()
	book := jobs.Book()
	defer book.Close()
	w, err := jobs.Write()
	if err != nil {
		return err
	}
	defer w.Close()
	if err := book.Refresh(); err != nil || book.Find(1) == nil {
		return errors.Join(errors.New("job 1 has no record"), err)
	}
	model := book.Find(1)
	submission, submissionErr := book.Submission(model.Batch)
	start, startErr := book.Start(model)
	end, endErr := book.End(model)
	first, err := w.Reserve(count, 0)
	var lines store.Lines
	for id := first; id < first+count; id++ {
		lines.Submit(id, *submission, []store.Command{{Line: store.Raw("python train.py --config large.yaml --seed " + strconv.Itoa(id))}})
		lines.Start(id, 1, start)
		lines.Process(id, start.Parent)
		lines.End(id, time.Now(), end)
	}
	return errors.Join(submissionErr, startErr, endErr, err, w.Append(lines))
}
