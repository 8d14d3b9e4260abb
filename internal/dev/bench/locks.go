//go:build linux && cgo

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
)

const queueLimit = 2 * time.Minute

func measureLocks(l *lab) (*table, error) {
	var handOver, run, hung figure
	for range 4 * l.runs {
		if err := errors.Join(l.handOver(&handOver), timeCommand(l.onIdleGPUs("run", "--", "true"), "", &run)); err != nil {
			return nil, err
		}
	}
	for range l.runs {
		if err := timeCommand(l.command([]string{"NVML_STANDIN_FAULT=hang:3"}, l.devtop().path, "list", "--json"), `"stale"`, &hung); err != nil {
			return nil, err
		}
	}
	t := newTable("Commands and locks, ms", "devtop")
	t.add("Hand-over after `kill -9`", handOver)
	t.add("`run -- true`", run)
	t.add("`list --json` while a GPU hangs", hung)
	return t, nil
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
