//go:build linux && cgo

package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed stacks.py
var steppingSource string

// measureStacks compares a job's speed while `why` samples it with its speed just before and after.
func measureStacks(l *lab) (*table, error) {
	const watched, unwatched = 3 * time.Second, 1500 * time.Millisecond
	pySpy, err := exec.LookPath("py-spy")
	if err != nil {
		return nil, err
	}
	// The job's Python has a py-spy beside it that counts its starts.
	dir := filepath.Join(l.dir, "stacks")
	python, err := exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()
	counting := fmt.Sprintf("#!/bin/sh\necho >>%s/starts\nexec %s \"$@\"\n", dir, pySpy)
	if err = errors.Join(err, os.Mkdir(dir, 0o700), os.Symlink(string(python), dir+"/python"), os.WriteFile(dir+"/py-spy", []byte(counting), 0o700)); err != nil {
		return nil, err
	}
	starts := func() int {
		lines, _ := os.ReadFile(dir + "/starts")
		return len(lines)
	}
	env := []string{"NVML_STANDIN_GPUS=1", "NVML_STANDIN_IDLE=all"}
	job := l.command(env, l.devtop().path, "run", "--", dir+"/python", "-c", steppingSource)
	ask, askErr := job.StdinPipe()
	answers, answersErr := job.StdoutPipe()
	if err := errors.Join(askErr, answersErr, job.Start()); err != nil {
		return nil, err
	}
	defer kill(job)
	count := func() (steps float64) {
		_, _ = fmt.Fprintln(ask)
		_, scanErr := fmt.Fscan(answers, &steps)
		err = errors.Join(err, scanErr)
		return steps
	}
	speed := func(meanwhile func()) float64 {
		before, began := count(), time.Now()
		meanwhile()
		return (count() - before) / time.Since(began).Seconds()
	}
	env = append(env, "NVML_STANDIN_PROCS=0:"+strconv.Itoa(job.Process.Pid)+":9000:30")
	watch := func() {
		if out, whyErr := l.command(env, l.devtop().path, "why", "--for", watched.String()).Output(); !strings.Contains(string(out), "% of the time at") {
			err = errors.Join(err, fmt.Errorf("why named no line: %s", out), whyErr)
		}
	}
	reads := 0
	rest := func() {
		reads -= starts()
		time.Sleep(unwatched)
		reads += starts()
	}
	var slowdown figure
	before := speed(rest)
	for range min(2*l.runs-1, 5) {
		during, after := speed(watch), speed(rest)
		slowdown.add(100 * (1 - 2*during/(before+after)))
		before = after
	}
	t := newTable("A Python job, and `why`", "devtop")
	t.check("Slower while its stacks are sampled, %", under(slowdown.median(), mostSlowdownPercent), slowdown)
	t.check("Starts of py-spy while `why` does not run", under(float64(reads), 1), one(float64(reads)))
	return t, err
}
