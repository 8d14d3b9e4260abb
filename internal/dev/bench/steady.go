//go:build linux && cgo

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	steadyWindow = 20 * time.Second
	traceWindow  = 20 * time.Second
	// devtop's graphs are full after about 80 s.
	graphsFull, fullGraphsWindow = 100 * time.Second, time.Minute

	mostOfNvtopsCPU = 0.8
	mostPrivateMiB  = 6
)

func measureSteady(l *lab) (*table, error) {
	// Bytes and memory do not depend on what else runs, so this long wait costs no time of its own.
	var full []cost
	var waiting errgroup.Group
	waiting.Go(func() (err error) { full, err = l.costsWithFullGraphs(); return err })
	usual, usualErr := l.steadyCosts(usualGPUs, usualProcesses)
	large, largeErr := l.steadyCosts(16, 320)
	calls, callsErr := l.driverCalls()
	if err := errors.Join(usualErr, largeErr, callsErr, waiting.Wait()); err != nil {
		return nil, err
	}

	t := l.peerTable("Left running", "Ratio")
	cpuRows := func(measure string, costs []cost, mostOfGpustats float64) {
		cpu := column(costs, func(c cost) figure { return c.cpu })
		t.compare(measure, cpu, l.ratiosTo(atNvtop, cpu).atMost(mostOfNvtopsCPU))
		t.compare("… beside gpustat", make([]figure, len(cpu)), l.ratioTo(atGpustat, cpu).atMost(mostOfGpustats))
	}
	cpuRows("CPU, ms per s", usual, 0.33)
	cpuRows("The same, 16 GPUs and 320 processes", large, 0.12)

	peak := column(usual, func(c cost) figure { return c.memory })
	t.compare("Peak memory, MiB", peak, l.ratioTo(atGpustat, peak).atMost(0.7))
	privateRow := func(measure string, costs []cost) {
		private := column(costs, func(c cost) figure { return c.private })
		t.compare(measure, private, atMost(private[atDevtop].worst().median(), mostPrivateMiB))
	}
	privateRow("Memory that is not shared, MiB", usual)
	privateRow("… with full graphs", full)
	t.compare("… 16 GPUs and 320 processes", column(large, func(c cost) figure { return c.private }), limit{})

	early, late := column(usual, func(c cost) figure { return c.bytes }), column(full, func(c cost) figure { return c.bytes })
	t.compare("Output, bytes per s", early, l.ratioTo(atGpustat, early).atMost(3))
	t.compare("… with full graphs", late, l.ratioTo(atNvitop, late).atMost(1))
	fewer := l.ratioTo(atNvtop, calls).atMost(1)
	fewer.text, fewer.holds = "under "+fewer.text, fewer.ratio.median() < 1
	t.compare("Driver calls per refresh", calls, fewer)
	return t, nil
}

// together runs every installed program side by side, warmed up, while measure does. The session
// of one that is missing or fails to start is nil.
func (l *lab) together(env func(program) []string, measure func([]*session) error) error {
	sessions := make([]*session, len(l.programs))
	for i, p := range l.programs {
		if p.path == "" {
			continue
		}
		s, err := l.watch(p, env(p))
		if sessions[i] = s; err == nil {
			defer s.close()
		} else if err := p.excuse(err); err != nil {
			return err
		}
	}
	time.Sleep(warmUp)
	return measure(sessions)
}

// costsOver adds so many runs, each of fresh programs that first run unobserved for a while.
func (l *lab) costsOver(runs, gpus, processes int, unobserved, window time.Duration) ([]cost, error) {
	jobs, err := l.startCrowd(processes)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	costs := l.newCosts()
	for run := 0; run < runs && err == nil; run++ {
		err = l.together(func(program) []string { return jobs.on(gpus) }, func(sessions []*session) error {
			time.Sleep(unobserved)
			return observe(window, sessions, costs)
		})
	}
	return costs, err
}

// steadyCosts makes five runs where other measurements make three.
func (l *lab) steadyCosts(gpus, processes int) ([]cost, error) {
	return l.costsOver(2*l.runs-1, gpus, processes, 0, steadyWindow)
}

func (l *lab) costsWithFullGraphs() ([]cost, error) {
	return l.costsOver(1, usualGPUs, usualProcesses, graphsFull, fullGraphsWindow)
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
		if err == nil && len(lines) == 0 {
			return fmt.Errorf("%s has stopped asking the driver", p.name)
		}
		if err == nil && p.name == "devtop" {
			err = checkRefreshes(lines)
		}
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

// checkRefreshes makes sure that devtop did not save its calls by reading too seldom.
func checkRefreshes(trace []byte) error {
	for call, every := range map[string]time.Duration{
		"UtilizationRates": time.Second, "MemoryInfo": time.Second, "PowerUsage": time.Second, "ComputeRunningProcesses": time.Second,
		"Temperature": 5 * time.Second, "FieldValues": 5 * time.Second, "ProcessUtilization": 5 * time.Second,
	} {
		// The window's edges may cut off one.
		if got, want := bytes.Count(trace, []byte("nvmlDeviceGet"+call)), usualGPUs*int(traceWindow/every-1); got < want {
			return fmt.Errorf("devtop read %s %d times, and not %d", call, got, want)
		}
	}
	if !bytes.Contains(trace, []byte("nvmlGpmMetricsGet")) {
		return errors.New("devtop did not read the true load")
	}
	return nil
}
