//go:build linux && cgo

package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"
)

// The machine of most measurements.
const usualGPUs, usualProcesses = 8, 32

// eachProgram returns a figure per program, to which measure has added, for those that are installed.
func (l *lab) eachProgram(runs int, measure func(program, *figure) error) ([]figure, error) {
	figures := make([]figure, len(l.programs))
	for range runs { // in turns, so that a busy moment costs them all alike
		for i, p := range l.programs {
			if p.path == "" {
				figures[i].absence = missing
			} else if err := p.excuse(measure(p, &figures[i]), &figures[i]); err != nil {
				return nil, err
			}
		}
	}
	return figures, nil
}

func measureStart(l *lab) (*table, error) {
	jobs, err := l.startCrowd(usualProcesses)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	frames, err := l.firstFrames(jobs.on(usualGPUs))
	if err != nil {
		return nil, err
	}
	quickFrames, err := l.firstFrames(jobs.on(usualGPUs, "NVML_STANDIN_LATENCY=0"))
	if err != nil {
		return nil, err
	}
	shots, err := l.eachProgram(2*l.runs-1, func(p program, f *figure) error {
		if p.once == nil {
			f.absence = lacking
			return nil
		}
		return timeCommand(l.command(jobs.on(usualGPUs), p.path, p.once...), gpuName, f)
	})
	if err != nil {
		return nil, err
	}
	t := l.peerTable("Start, ms")
	t.check("First frame with the GPUs", least(frames), frames...)
	t.add("… on a driver that takes no time", quickFrames...)
	t.check("One-shot (`list --json`)", least(shots), shots...)
	return t, nil
}

func (l *lab) firstFrames(env []string) ([]figure, error) {
	return l.eachProgram(2*l.runs-1, func(p program, f *figure) error {
		s, err := l.watch(p, env)
		if err == nil {
			f.add(milliseconds(s.firstFrame))
			s.close()
		}
		return err
	})
}

// timeCommand adds the wall time of a command that must succeed and print want.
func timeCommand(cmd *exec.Cmd, want string, f *figure) error {
	started := time.Now()
	out, err := cmd.CombinedOutput()
	f.add(milliseconds(time.Since(started)))
	if err != nil || !bytes.Contains(out, []byte(want)) {
		return fmt.Errorf("%v ended with %v and printed %.300q", cmd.Args, cmd.ProcessState, out)
	}
	return nil
}
