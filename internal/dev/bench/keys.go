//go:build linux && cgo

package main

import "time"

const pressesPerRun = 10

func measureKeys(l *lab) (*table, error) {
	jobs, err := l.startCrowd(usualProcesses)
	if err != nil {
		return nil, err
	}
	defer jobs.close()
	t := l.peerTable("Key latency, ms")
	// The hang starts during the warm-up, since no peer gets as far as a frame otherwise.
	for _, c := range []struct{ when, fault string }{{"", ""}, {" while a GPU hangs", "hang:3@2"}} {
		all, err := l.eachProgram(1, func(p program, f *figure) error {
			if p.down == "" {
				f.absence = lacking
				return nil
			}
			s, err := l.watch(p, jobs.on(usualGPUs, "NVML_STANDIN_FAULT="+c.fault))
			if err != nil {
				return err
			}
			defer s.close()
			time.Sleep(warmUp)
			*f = s.keyLatency(pressesPerRun * l.runs)
			return nil
		})
		if err != nil {
			return nil, err
		}
		worst := make([]figure, len(all))
		for i, f := range all {
			worst[i] = f.worst()
		}
		t.add("Median"+c.when, all...)
		t.check("Worst"+c.when, under(worst[atDevtop].median(), slowestKeyMS), worst...)
	}
	return t, nil
}
