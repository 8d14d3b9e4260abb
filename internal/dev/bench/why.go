//go:build linux && cgo

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/devtop/devtop/internal/dev/testrig/release"
)

const (
	workersPerRank = 4
	mostAdded      = 1.25
)

// measureWhy compares the monitor with the released one, which has no counters, trees, host load or verdicts.
func measureWhy(l *lab) (*table, error) {
	released := l.devtop()
	released.name, released.path = "released", filepath.Join(l.dir, "released")
	if err := release.Build(released.path); err != nil {
		return nil, err
	}
	t := newTable("Monitor's CPU, ms per s", "devtop", "released", "devtop ÷ released")
	for _, c := range []struct {
		measure              string
		gpus, ranks, workers int
	}{
		{"8 GPUs and 32 processes", usualGPUs, usualProcesses, 0},
		{"8 GPUs, each with a rank and 4 workers that are flat out", usualGPUs, usualGPUs, workersPerRank},
		{"16 GPUs and 320 processes", 16, 320, 0},
	} {
		costs, err := l.costsBeside(released, c.gpus, c.ranks, c.workers)
		if err != nil {
			return nil, err
		}
		ratio := costs[0].cpu.median() / costs[1].cpu.median()
		t.add(c.measure, atMost(ratio, mostAdded), costs[0].cpu, costs[1].cpu, one(ratio))
	}
	return t, nil
}

func (l *lab) costsBeside(other program, gpus, ranks, workers int) ([]cost, error) {
	jobs, err := l.startCrowd(0)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	for range ranks {
		rank, err := jobs.startWithWorkers(workers)
		if err != nil {
			return nil, err
		}
		jobs.jobs = append(jobs.jobs, rank)
	}
	pair := *l
	pair.programs = []program{l.devtop(), other}
	costs := make([]cost, len(pair.programs))
	for run := 0; run < l.runs && err == nil; run++ {
		err = pair.together(func(program) []string { return jobs.on(gpus) },
			func(sessions []*session) error { return observe(steadyWindow, sessions, costs) })
	}
	return costs, err
}

// startWithWorkers starts a rank whose workers spin for as long as it lives.
func (c *crowd) startWithWorkers(workers int) (*exec.Cmd, error) {
	if workers == 0 {
		return c.start(len(c.jobs))
	}
	rank := exec.Command("/bin/sh", "-c", strings.Repeat(`nice -n 19 sh -c 'while kill -0 $0; do :; done' $$ & `, workers)+"read _")
	rank.Stdin, rank.ExtraFiles, rank.SysProcAttr = c.script, []*os.File{c.node}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return rank, rank.Start()
}
