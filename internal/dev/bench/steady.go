//go:build linux && cgo

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"time"
)

const (
	steadyWindow = 20 * time.Second
	traceWindow  = 10 * time.Second
)

func measureSteady(l *lab) (*table, error) {
	usual, err := l.steadyCosts(usualGPUs, usualProcesses)
	if err != nil {
		return nil, err
	}
	large, err := l.steadyCosts(16, 320)
	if err != nil {
		return nil, err
	}
	calls, err := l.driverCalls()
	if err != nil {
		return nil, err
	}
	t := l.peerTable("Left running", "devtop ÷ gpustat")
	row := func(measure string, costs []cost, most float64, of func(cost) figure) {
		figures := make([]figure, len(costs))
		for i, c := range costs {
			figures[i] = of(c)
			figures[i].absence = "missing"
		}
		t.compare(measure, atMost(overGpustat(figures), most), figures)
	}
	row("CPU, ms per s", usual, 0.33, func(c cost) figure { return c.cpu })
	row("The same, 16 GPUs and 320 processes", large, 0.12, func(c cost) figure { return c.cpu })
	row("Peak memory, MiB", usual, 0.7, func(c cost) figure { return c.memory })
	row("Output, bytes per s", usual, 3, func(c cost) figure { return c.bytes })
	t.compare("Driver calls per refresh", limit{}, calls)
	return t, nil
}

// together runs every installed program side by side, warmed up, while measure does. The others are nil.
func (l *lab) together(env func(program) []string, measure func([]*session) error) (err error) {
	sessions := make([]*session, len(l.programs))
	for i, p := range l.programs {
		if p.path == "" {
			continue
		}
		if sessions[i], err = l.watch(p, env(p)); err != nil {
			return err
		}
		defer sessions[i].close()
	}
	time.Sleep(warmUp)
	return measure(sessions)
}

func (l *lab) steadyCosts(gpus, processes int) ([]cost, error) {
	jobs, err := l.startCrowd(processes)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	costs := make([]cost, len(l.programs))
	for run := 0; run < l.runs && err == nil; run++ {
		err = l.together(func(program) []string { return jobs.on(gpus) },
			func(sessions []*session) error { return observe(steadyWindow, sessions, costs) })
	}
	return costs, err
}

// driverCalls has a run of its own, because tracing costs CPU time.
func (l *lab) driverCalls() ([]figure, error) {
	jobs, err := l.startCrowd(usualProcesses)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	trace := func(p program) string { return filepath.Join(l.dir, p.name+".trace") }
	count := func(p program, f *figure) error {
		lines, err := os.ReadFile(trace(p))
		f.add(float64(bytes.Count(lines, []byte("\n"))) / traceWindow.Seconds())
		return err
	}
	var calls []figure
	err = l.together(func(p program) []string { return jobs.on(usualGPUs, "NVML_STANDIN_TRACE="+trace(p)) }, func([]*session) (err error) {
		if _, err := l.eachProgram(1, func(p program, _ *figure) error { return os.Truncate(trace(p), 0) }); err != nil {
			return err
		}
		time.Sleep(traceWindow)
		calls, err = l.eachProgram(1, count)
		return err
	})
	return calls, err
}
