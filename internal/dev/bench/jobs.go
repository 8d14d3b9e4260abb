//go:build linux && cgo

package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"time"
)

const jobSlots = 8

var manyJobs = flag.Int("jobs", 10_000, "length of the long list of submitted jobs; the other counts are in proportion")

// measureJobs compares devtop with task-spooler and pueue, each with eight slots.
func measureJobs(l *lab) (*table, error) {
	many := *manyJobs
	batch, sweep := many/10, (many/50+jobSlots-1)/jobSlots*jobSlots
	var submitAll, submitOne, submitLate, quick, slow [3]figure
	var first figure
	for i, open := range []func(*lab) (spooler, error){openDevtopJobs, openTaskSpooler, openPueue} {
		err := withSpooler(l, open, func(s spooler) (err error) {
			var opening figure
			if opening, err = fillSlots(s); i == 0 && err == nil {
				first = one(opening.runs[0])
			}
			if err == nil {
				submitAll[i], submitOne[i], err = timeSubmits(s, batch)
			}
			if err == nil {
				submitLate[i], err = timeSingleSubmits(s, singleSubmits)
			}
			return err
		})
		if err == nil {
			err = withSpooler(l, open, func(s spooler) error { return timeSweep(s, sweep, &quick[i], "true") })
		}
		if err == nil {
			err = withSpooler(l, open, func(s spooler) error { return timeSweep(s, sweep, &slow[i], "sleep", "1") })
		}
		if errors.Is(err, errNotInstalled) {
			missing := figure{absence: "missing"}
			submitAll[i], submitOne[i], submitLate[i], quick[i], slow[i] = missing, missing, missing, missing, missing
		} else if err != nil {
			return nil, err
		}
	}
	history, err := measureHistory(l, many)
	if err != nil {
		return nil, err
	}

	ideal := float64(sweep / jobSlots)
	t := newTable("Submitted jobs", "devtop", "task-spooler", "pueue")
	peersBest := math.Min(submitAll[1].median(), submitAll[2].median())
	t.add(fmt.Sprintf("Submitting %d jobs (devtop: one `-f`), ms", batch), atMost(submitAll[0].median(), peersBest/5), submitAll[:]...)
	t.add("Submitting one to a short queue, ms", beside(submitOne[0], submitOne[2]), submitOne[:]...)
	alone := func(measure string, l limit, f figure) { t.add(measure, l, f, figure{}, figure{}) }
	alone("… the very first, which opens the driver, ms", limit{}, first)
	t.add(fmt.Sprintf("… behind those %d, ms", batch), beside(submitLate[0], submitLate[2]), submitLate[:]...)
	t.add(fmt.Sprintf("%d jobs of `true`, s", sweep), beside(quick[0], quick[2]), quick[:]...)
	t.add(fmt.Sprintf("%d jobs of `sleep 1`, s (ideal: %v)", sweep, ideal), atMost(slow[0].median(), 1.1*ideal), slow[:]...)
	alone(fmt.Sprintf("`jobs` with %d finished, ms", many), atMost(history.list.median(), 100), history.list)
	alone(fmt.Sprintf("… with %d, ms", 10*many), atMost(history.longList.median(), 10*history.list.median()), history.longList)
	alone(fmt.Sprintf("`jobs --all --json` with %d, ms", many), limit{}, history.listAll)
	alone(fmt.Sprintf("Runner with %d queued, MiB", many), atMost(history.runner.median(), 30), history.runner)
	return t, nil
}

// beside is the limit that a peer's figure sets.
func beside(own, peer figure) limit {
	l := atMost(own.median(), peer.median())
	if l.untested = len(peer.runs) == 0; l.untested {
		l.text = "pueue's"
	}
	return l
}

func withSpooler(l *lab, open func(*lab) (spooler, error), use func(spooler) error) error {
	s, err := open(l)
	if err != nil {
		return err
	}
	return errors.Join(use(s), s.close())
}

const singleSubmits = 30

func timeSingleSubmits(s spooler, count int) (f figure, err error) {
	for i := 0; i < count && err == nil; i++ {
		began := time.Now()
		err = s.submit(1, "sleep", "3600")
		f.add(milliseconds(time.Since(began)))
	}
	return f, err
}

// fillSlots starts jobs that last, so that the submits after it are timed beside no job's start.
func fillSlots(s spooler) (figure, error) {
	defer time.Sleep(warmUp)
	return timeSingleSubmits(s, jobSlots)
}

func timeSubmits(s spooler, count int) (all, single figure, err error) {
	if single, err = timeSingleSubmits(s, singleSubmits); err != nil {
		return all, single, err
	}
	began := time.Now()
	err = s.submit(count, "true")
	return one(milliseconds(time.Since(began))), single, err
}

// timeSweep adds the seconds from the first submit until all the jobs are done.
func timeSweep(s spooler, count int, f *figure, command ...string) error {
	began := time.Now()
	err := s.submit(count, command...)
	if err == nil {
		err = s.wait(count)
	}
	f.add(time.Since(began).Seconds())
	return err
}
