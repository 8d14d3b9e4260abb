//go:build linux && cgo

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	steadyWindow = 20 * time.Second
	traceWindow  = 15 * time.Second
	graphsFull   = 80 * time.Second
)

func measureSteady(l *lab) (*table, error) {
	jobs, err := l.startCrowd(usualProcesses)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	cached, filling, full := l.newCosts(), l.newCosts(), l.newCosts()
	var files []string
	err = l.together(func(program) []string { return jobs.on(usualGPUs) }, func(sessions []*session) error {
		for _, s := range sessions {
			if s != nil {
				mapped, _ := mappedFiles(s.cmd.Process.Pid) // observe tells if it has ended
				files = append(files, mapped...)
			}
		}
		return observe(steadyWindow, sessions, cached)
	})
	if err := errors.Join(err, uncache(files)); err != nil {
		return nil, err
	}
	err = l.together(func(program) []string { return jobs.on(usualGPUs) }, func(sessions []*session) error {
		began := time.Now()
		for range l.runs + 1 {
			if err := observe(steadyWindow, sessions, filling); err != nil {
				return err
			}
		}
		time.Sleep(graphsFull - time.Since(began))
		return observe(steadyWindow, sessions, full)
	})
	if err != nil {
		return nil, err
	}
	calls, err := l.driverCalls(jobs)
	if err != nil {
		return nil, err
	}

	cpu := column(filling, func(c cost) figure { return c.cpu })
	for i := range cpu {
		for _, run := range full[i].cpu.runs {
			cpu[i].add(run)
		}
	}
	peak := column(full, func(c cost) figure { return c.memory })
	early := column(filling, func(c cost) figure { return c.bytes })
	late := column(full, func(c cost) figure { return c.bytes })
	t := l.peerTable("Left running")
	t.check("CPU, ms per s", l.underPeer(cpu, atNvtop, mostOfNvtopsCPU), cpu...)
	t.check("… the same", l.underPeer(cpu, atNvitop, mostOfNvitopsCPU))
	t.check("Peak memory, MiB", l.underPeer(peak, atNvitop, 1), peak...)
	t.add("… at first, with cached files", column(cached, func(c cost) figure { return c.memory })...)
	t.add("Memory that is not shared, MiB", column(full, func(c cost) figure { return c.private })...)
	t.check("Output, bytes per s", l.underPeer(early, atNvitop, 1), early...)
	t.check("… with full graphs", l.underPeer(late, atNvitop, 1), late...)
	t.check("Driver calls per refresh", least(calls), calls...)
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

// driverCalls has a run of its own, because tracing costs CPU time.
func (l *lab) driverCalls(jobs *crowd) ([]figure, error) {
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
	err := l.together(func(p program) []string { return jobs.on(usualGPUs, "NVML_STANDIN_TRACE="+trace(p)) }, func([]*session) (err error) {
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
