//go:build linux && cgo

package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const (
	soakRefreshes = 20_000
	// By then the graphs are full and the caches warm.
	soakSettled   = soakRefreshes / 10
	churnInterval = 20 * time.Millisecond
)

func measureSoak(l *lab) (*table, error) {
	t := newTable("Soak", fmt.Sprint("Refresh ", soakSettled), fmt.Sprint("Refresh ", soakRefreshes))
	for _, c := range []struct {
		name string
		hung int
	}{{"All GPUs answer", 0}, {"One GPU hangs", 1}} {
		early, late, err := l.soak(c.hung)
		if err != nil {
			return nil, err
		}
		if late.Hung != c.hung || late.NewProcesses <= early.NewProcesses {
			return nil, fmt.Errorf("the soak did not see what it was set up to: %+v", late)
		}
		t.add(c.name+": live heap, KiB", one(early.HeapKiB), one(late.HeapKiB))
		t.add("… goroutines", one(early.Goroutines), one(late.Goroutines))
		t.add("… threads", one(early.Threads), one(late.Threads))
		t.add("… descriptors", one(early.Descriptors), one(late.Descriptors))
		t.add("… processes seen to start", one(early.NewProcesses), one(late.NewProcesses))
	}
	return t, nil
}

// soak runs the monitor in a child, on a terminal, while this process keeps replacing the GPUs' processes.
func (l *lab) soak(hung int) (early, late vitals, err error) {
	jobs, err := l.startCrowd(usualProcesses)
	if err != nil {
		return early, late, err
	}
	defer jobs.close()
	slots, err := os.Create(filepath.Join(l.dir, "pids"))
	if err == nil {
		defer slots.Close()
		err = slots.Truncate(4 * usualProcesses)
	}
	if err != nil {
		return early, late, err
	}
	master, slave, err := testrig.OpenPty(columns, rows)
	if err != nil {
		return early, late, err
	}
	defer master.Close()
	defer slave.Close()
	go func() { _, _ = io.Copy(io.Discard, master) }()

	ctx, stop := context.WithCancel(context.Background())
	churned := make(chan error)
	go func() { churned <- jobs.churn(ctx, slots) }()
	// No latency, or the refreshes would take minutes.
	env := jobs.on(usualGPUs, "NVML_STANDIN_LATENCY=0", "NVML_STANDIN_PID_FILE="+slots.Name())
	if hung > 0 {
		env = append(env, "NVML_STANDIN_FAULT=hang:3")
	}
	child := l.command(append(env, soakVariable+"=1"), "/proc/self/exe")
	child.Stderr = os.Stderr
	if err = testrig.StartOnPty(child, slave); err == nil {
		err = child.Wait()
	}
	stop()
	if err = errors.Join(err, <-churned); err != nil {
		return early, late, err
	}
	var checkpoints [2]vitals
	report, err := os.ReadFile(filepath.Join(l.dir, vitalsFile))
	if err == nil {
		err = json.Unmarshal(report, &checkpoints)
	}
	return checkpoints[0], checkpoints[1], err
}

// churn replaces one process after another, and tells the stand-in through its file of PIDs.
func (c *crowd) churn(ctx context.Context, slots *os.File) error {
	for rank := 0; ctx.Err() == nil; rank++ {
		slot := rank % len(c.jobs)
		job, err := c.start(rank)
		if err != nil {
			return err
		}
		kill(c.jobs[slot])
		c.jobs[slot] = job
		if _, err := slots.WriteAt(binary.NativeEndian.AppendUint32(nil, uint32(job.Process.Pid)), int64(4*slot)); err != nil {
			return err
		}
		time.Sleep(churnInterval)
	}
	return nil
}
