//go:build linux && cgo

package main

import (
	"fmt"
	"time"
)

const (
	scaleWindow = 5 * time.Second // some readings are taken only this often
	// growth is how many times the processes of the smaller machine the larger one has.
	growth = 10
)

// workload is a machine, and the keys that bring up the screen to measure.
type workload struct {
	gpus, processes, bystanders int
	keys                        string
}

func measureScale(l *lab) (*table, error) {
	const hostProcesses = "k\t" // up to the CPU, then into its processes
	t := newTable("Scale", "Smaller", "Larger", "Growth")
	for _, c := range []struct {
		name         string
		small, large workload
	}{
		{"16 GPUs and 320 processes, then 64 and 3,200", workload{16, 320, 0, ""}, workload{64, 320 * growth, 0, ""}},
		{
			"CPU selected; 500 other processes, then 5,000",
			workload{usualGPUs, usualProcesses, 500, hostProcesses}, workload{usualGPUs, usualProcesses, 500 * growth, hostProcesses},
		},
	} {
		small, smallKeys, err := l.costOf(c.small)
		if err != nil {
			return nil, err
		}
		large, largeKeys, err := l.costOf(c.large)
		if err != nil {
			return nil, err
		}
		grows := func(measure string, from, to figure) {
			t.add(measure, from, to, one(to.median()/from.median()))
		}
		grows(fmt.Sprintf("%s: CPU, ms per s", c.name), small.cpu, large.cpu)
		grows("… peak memory, MiB", small.memory, large.memory)
		t.add("… worst key latency, ms", smallKeys.worst(), largeKeys.worst())
	}
	return t, nil
}

func (l *lab) costOf(w workload) (cost, figure, error) {
	jobs, err := l.startCrowd(w.processes)
	if err != nil {
		return cost{}, figure{}, err
	}
	defer jobs.close()
	bystanders, err := l.startCrowd(w.bystanders)
	if err != nil {
		return cost{}, figure{}, err
	}
	defer bystanders.close()
	s, err := l.watch(l.devtop(), jobs.on(w.gpus))
	if err != nil {
		return cost{}, figure{}, err
	}
	defer s.close()
	for _, key := range w.keys {
		time.Sleep(warmUp / 10)
		s.press(string(key))
	}
	time.Sleep(warmUp)
	costs := make([]cost, 1)
	if err := observe(scaleWindow, []*session{s}, costs); err != nil {
		return cost{}, figure{}, err
	}
	return costs[0], s.keyLatency(pressesPerRun), nil
}
