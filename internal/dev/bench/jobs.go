//go:build linux && cgo

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

const singleSubmits = 20

var manyJobs = flag.Int("jobs", 10_000, "length of the long list of submitted jobs; the other counts are in proportion")

func measureJobs(l *lab) (*table, error) {
	t := newTable("Submitted jobs", "devtop")
	for _, measure := range []func(*table, account) error{timeSubmits, timeSweep, timeHistory} {
		home, err := os.MkdirTemp(l.dir, "home")
		if err != nil {
			return nil, err
		}
		a := account{l, home}
		if err := errors.Join(measure(t, a), a.time(&figure{}, "", "cancel", "--all")); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// account is a user with a new home, and so with no jobs yet.
type account struct {
	lab  *lab
	home string
}

// time adds the time of a devtop command that must succeed and print want.
func (a account) time(f *figure, want string, args ...string) error {
	env := []string{"HOME=" + a.home, "TMPDIR=" + a.home, "XDG_RUNTIME_DIR=" + a.home, "NVML_STANDIN_IDLE=all"}
	cmd := a.lab.command(env, a.lab.devtop().path, args...)
	cmd.Dir = a.home
	return timeCommand(cmd, want, f)
}

// submit queues a command count times, from one file.
func (a account) submit(f *figure, count int, command string) error {
	if err := os.WriteFile(a.home+"/sweep", []byte(strings.Repeat(command+"\n", count)), 0o600); err != nil {
		return err
	}
	return a.time(f, "", "submit", "-f", "sweep")
}

// wait fails unless count jobs have succeeded when all have ended.
func (a account) wait(count int) error {
	return a.time(&figure{}, strconv.Itoa(count)+" done", "wait")
}

// timeSubmits first fills the GPUs, so that the submits are timed beside no job's start.
func timeSubmits(t *table, a account) error {
	var first, batch, single figure
	if err := a.submit(&first, usualGPUs, "sleep 3600"); err != nil {
		return err
	}
	time.Sleep(warmUp)
	if err := a.submit(&batch, *manyJobs, "sleep 3600"); err != nil {
		return err
	}
	time.Sleep(warmUp)
	for range singleSubmits {
		if err := a.time(&single, "", "submit", "--", "sleep", "3600"); err != nil {
			return err
		}
	}
	peakKiB, err := a.runnerPeak()
	t.add("The first `submit`, which opens the driver, ms", first)
	t.add(fmt.Sprintf("`submit -f` of %d jobs, ms", *manyJobs), batch)
	t.add("One `submit` behind those, ms", single)
	t.add("The runner's peak memory with those, MiB", one(peakKiB/1024))
	return err
}

// timeSweep runs from the first submit until all the jobs are done.
func timeSweep(t *table, a account) error {
	rounds := max(*manyJobs/1000, 1)
	for _, command := range []string{"true", "sleep 1"} {
		count, began := rounds*usualGPUs, time.Now()
		if err := errors.Join(a.submit(&figure{}, count, command), a.wait(count)); err != nil {
			return err
		}
		t.add(fmt.Sprintf("%d jobs of `%s` on %d GPUs, s", count, command, usualGPUs), one(time.Since(began).Seconds()))
	}
	return nil
}
