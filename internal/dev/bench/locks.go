//go:build linux && cgo

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

const (
	idleWaiters = 200
	// Twice the longest that a waiter at the front goes without planning.
	waiterWindow = time.Minute
	queueLimit   = 2 * time.Minute
)

func measureLocks(l *lab) (*table, error) {
	var handOver, run, bare, driver figure
	for range 10 * l.runs {
		if err := l.handOver(&handOver); err != nil {
			return nil, err
		}
		if err := timeCommand(l.onIdleGPUs("run", "--", "true"), "", &run); err != nil {
			return nil, err
		}
		if err := timeCommand(l.command(nil, "true"), "", &bare); err != nil {
			return nil, err
		}
		if err := l.driverStart(&driver); err != nil {
			return nil, err
		}
	}
	waiting, err := l.waitersCPU()
	if err != nil {
		return nil, err
	}
	var hung figure
	for range l.runs {
		if err := timeCommand(l.command([]string{"NVML_STANDIN_FAULT=hang:3"}, l.devtop().path, "list", "--json"), `"stale"`, &hung); err != nil {
			return nil, err
		}
	}
	added := run.median() - bare.median() - driver.median()
	t := newTable("Commands and locks", "devtop")
	t.add("Hand-over after `kill -9`, median, ms", atMost(handOver.median(), 100), handOver)
	t.add("… worst, ms", limit{}, handOver.worst())
	t.add("`run -- true`, ms", limit{}, run)
	t.add(fmt.Sprintf("… beyond `true` and the driver's start (%v ms), ms", driver), atMost(added, 50), one(added))
	t.add(fmt.Sprintf("%d idle waiters together, %% of a core", idleWaiters), atMost(waiting, 10), one(waiting))
	t.add("`list --json` while a GPU hangs, ms", atMost(hung.median(), 3000), hung)
	return t, nil
}

// driverStart adds the milliseconds that the driver alone takes to start.
func (l *lab) driverStart(f *figure) error {
	var start float64
	out, err := l.child("driver").Output()
	if err == nil {
		start, err = strconv.ParseFloat(string(out), 64)
	}
	if err != nil {
		return fmt.Errorf("timing the driver's start: %w", err)
	}
	f.add(start)
	return nil
}

func timeDriverStart() error {
	started := time.Now()
	if code := nvml.Init(); code != nvml.SUCCESS {
		return code
	}
	fmt.Print(milliseconds(time.Since(started)))
	return nil
}

func (l *lab) onIdleGPUs(args ...string) *exec.Cmd {
	return l.command([]string{"NVML_STANDIN_IDLE=all"}, l.devtop().path, args...)
}

// startJob queues for every GPU. Its result waits until the job runs.
func (l *lab) startJob() (job *exec.Cmd, running func() error, err error) {
	job = l.onIdleGPUs("run", "-n", strconv.Itoa(usualGPUs), "--wait", "--timeout", queueLimit.String(), "--", "sh", "-c", "echo; exec sleep 3600")
	out, err := job.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return job, func() error {
		if _, err := bufio.NewReader(out).ReadByte(); err != nil {
			return fmt.Errorf("%v did not get its GPUs: %w", job.Args, err)
		}
		return nil
	}, job.Start()
}

func (l *lab) startHolder() (*exec.Cmd, error) {
	holder, running, err := l.startJob()
	if err != nil {
		return nil, err
	}
	if err := running(); err != nil {
		kill(holder)
		return nil, err
	}
	return holder, nil
}

func (l *lab) awaitWaiters(count int) error {
	var snapshot devices.Snapshot
	for deadline := time.Now().Add(queueLimit); len(snapshot.Waiters) != count; {
		if time.Now().After(deadline) {
			return fmt.Errorf("the queue has %d waiters, not %d", len(snapshot.Waiters), count)
		}
		out, err := l.onIdleGPUs("list", "--json").Output()
		if err == nil {
			err = json.Unmarshal(out, &snapshot)
		}
		if err != nil {
			return fmt.Errorf("reading the queue: %w", err)
		}
		time.Sleep(time.Duration(count-len(snapshot.Waiters)) * time.Millisecond) // leaves the cores to those still joining
	}
	return nil
}

// handOver adds the time from killing a holder to the first output of the job that waited for it.
func (l *lab) handOver(f *figure) error {
	holder, err := l.startHolder()
	if err != nil {
		return err
	}
	defer kill(holder)
	waiter, running, err := l.startJob()
	if err != nil {
		return err
	}
	defer kill(waiter)
	if err := l.awaitWaiters(1); err != nil {
		return err
	}
	time.Sleep(100*time.Millisecond + rand.N(500*time.Millisecond)) // at any phase of its polling
	killed := time.Now()
	if err := holder.Process.Signal(os.Kill); err != nil {
		return err
	}
	err = running()
	f.add(milliseconds(time.Since(killed)))
	return err
}

// waitersCPU returns the percentage of one core that a long queue takes while nothing happens.
func (l *lab) waitersCPU() (float64, error) {
	holder, err := l.startHolder()
	if err != nil {
		return 0, err
	}
	defer kill(holder)
	var waiters []*exec.Cmd
	var pids []int
	defer func() { kill(waiters...) }()
	for range idleWaiters {
		waiter := l.onIdleGPUs("run", "--wait", "--", "true")
		if err := waiter.Start(); err != nil {
			return 0, err
		}
		waiters, pids = append(waiters, waiter), append(pids, waiter.Process.Pid)
	}
	if err := l.awaitWaiters(idleWaiters); err != nil {
		return 0, err
	}
	time.Sleep(3 * warmUp) // each looks once more at the queue that the last one joined
	before, err := cpuTime(pids...)
	if err != nil {
		return 0, err
	}
	time.Sleep(waiterWindow)
	after, err := cpuTime(pids...)
	return 100 * (after - before).Seconds() / waiterWindow.Seconds(), err
}
