//go:build linux && cgo

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/joblog"
)

const (
	linesPerSecond = 100
	// By then the supervisor reads and saves as seldom as it will.
	settledAge, followingWindow = time.Minute, 30 * time.Second
	mostOfACorePercent          = 1
	mostMSPerMB                 = 50
)

var realLogs = flag.String("logs", "", "a folder of real *.log files to time the log reader on, in place of made-up lines")

func measureLogs(l *lab) (*table, error) {
	t := newTable("Reading logs", "devtop")
	home, err := os.MkdirTemp(l.dir, "home")
	if err != nil {
		return nil, err
	}
	a := account{l, home}
	return t, errors.Join(timeReader(t, l.runs), timeFollowing(t, a), a.time(&figure{}, "", "cancel", "--all"))
}

func trainingLine(step int) []byte {
	return fmt.Appendf(nil, "2026-03-01 09:00:00 INFO step %d/1000000 | loss %.4f | accuracy %.2f%% | lr 3.0e-04\n", step, 1e3/float64(1e3+step), float64(step%1e4)/100)
}

func timeReader(t *table, runs int) error {
	var logs [][]byte
	kind := "real logs"
	if *realLogs == "" {
		kind, logs = "made-up lines", make([][]byte, 1)
		for step := range 10_000 {
			logs[0] = append(logs[0], trainingLine(step)...)
		}
	} else {
		paths, _ := filepath.Glob(filepath.Join(*realLogs, "*.log")) // a bad pattern finds none
		for _, path := range paths {
			log, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			logs = append(logs, log)
		}
	}
	if len(logs) == 0 {
		return fmt.Errorf("%s has no *.log file", *realLogs)
	}
	var f figure
	for range runs {
		size, began := 0, time.Now()
		before, beforeErr := cpuTime(os.Getpid())
		for time.Since(began) < time.Second {
			for _, log := range logs {
				joblog.NewReader(began, "").Feed(log, began)
				size += len(log)
			}
		}
		after, err := cpuTime(os.Getpid())
		if err := errors.Join(beforeErr, err); err != nil {
			return err
		}
		f.add(milliseconds(after-before) / (float64(size) / 1e6))
	}
	t.check("Reading 1 MB of "+kind+", ms of CPU", under(f.median(), mostMSPerMB), f)
	return nil
}

// timeFollowing writes the log of a job that sleeps, and counts all that its supervisor does.
func timeFollowing(t *table, a account) error {
	if err := a.time(&figure{}, "", "submit", "-d", "cpu", "--", "sleep", "3600"); err != nil {
		return err
	}
	time.Sleep(warmUp)
	pid, err := a.helper(self.Supervisor)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(a.store().LogPath(1, 1), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	step, tick := 0, time.Tick(time.Second/linesPerSecond)
	printFor := func(d time.Duration) (time.Duration, error) {
		for end := time.Now().Add(d); (<-tick).Before(end); step++ {
			if _, err := log.Write(trainingLine(step)); err != nil {
				return 0, err
			}
		}
		return cpuTime(pid)
	}
	first, firstErr := printFor(settledAge)
	all, err := printFor(followingWindow)
	for _, row := range []struct {
		when         string
		used, window time.Duration
	}{{"in its first minute", first, settledAge}, {"later", all - first, followingWindow}} {
		percent := 100 * row.used.Seconds() / row.window.Seconds()
		t.check(fmt.Sprintf("The supervisor of a job that prints %d lines a second, %s, %% of a core", linesPerSecond, row.when), under(percent, mostOfACorePercent), one(percent))
	}
	return errors.Join(firstErr, err, a.time(&figure{}, `"accuracy":`, "jobs", "--json"))
}

// helper returns the PID of the account's one process in that role.
func (a account) helper(role self.Role) (int, error) {
	pids, err := procinfo.PIDs()
	for _, pid := range pids {
		if procinfo.Title(pid) == string(role) && procinfo.StartedWith(pid, "HOME="+a.home) {
			return pid, nil
		}
	}
	return 0, errors.Join(fmt.Errorf("there is no %s", role), err)
}
