package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	exitFailed, exitBusy = 1, 75
	// The job says what it was given, then runs until its input closes.
	jobScript    = `echo "$DEVTOP_DEVICES"; read -r _; exit 0`
	longestUse   = 40 * time.Millisecond
	longestStop  = 200 * time.Millisecond
	queuedGrants = 1000
	// A job that has a device when the directory is deleted keeps it until its record should be back.
	useAfterDeletion = 1500 * time.Millisecond
)

// worker keeps one devtop process going at a time.
type worker struct {
	*trial
	uid int
	// leases marks the one worker of its user that takes leases, since unlock ends them all.
	leases    bool
	runsOlder bool
	random    *rand.Rand
	// lifetime is roughly how long a process takes to get an answer, so that faults land anywhere in it.
	lifetime time.Duration
}

func (w *worker) work(ctx, starting context.Context) error {
	for starting.Err() == nil {
		err := w.attempt(ctx)
		if w.leases {
			err = errors.Join(err, w.unlock()) // also after a kill, which may have come just after the grant
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) unlock() error {
	for {
		edges := w.faultEdges.Load()
		if _, err := w.output(w.uid, "unlock", "--all"); err == nil || !w.faultSince(edges) {
			return err
		}
		time.Sleep(longestStop)
	}
}

func (w *worker) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit) + 1))
}

func (w *worker) request() (u *use, count int, args []string) {
	u = &use{uid: w.uid, lease: w.leases, share: []uint64{0, 0, 10 << 30, 20 << 30, 30 << 30}[w.random.IntN(5)]}
	count = []int{1, 1, 1, 1, 2, 4}[w.random.IntN(6)]
	args = []string{"-n", strconv.Itoa(count)}
	if u.share > 0 {
		args = append(args, "--share", fmt.Sprint(u.share, "B"))
	}
	// The queue lines claimants up, so all but the last grants do without it to make them collide.
	if grants, _ := w.witness.counts(); grants >= w.grants-min(w.grants/2, queuedGrants) {
		args = append(args, "--wait")
	}
	if u.lease {
		return u, count, append([]string{"lock", "--json"}, args...)
	}
	return u, count, append(append([]string{"run"}, args...), "--", "sh", "-c", jobScript)
}

// attempt runs one devtop, which is now and then stopped or killed on its way, or killed as a job.
func (w *worker) attempt(ctx context.Context) (err error) {
	u, count, args := w.request()
	edges, waits := w.faultEdges.Load(), slices.Contains(args, "--wait")
	cmd := w.command(w.uid, args...)
	if w.runsOlder {
		cmd.Path = w.older
	}
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return err
	}
	answer := make(chan []string, 1)
	go func() { answer <- readGrant(bufio.NewReader(output), u.lease) }()

	killed := false
	if u.devices, killed = w.harass(ctx, cmd, answer); u.devices != nil {
		deleted := w.witness.lastDeletion()
		if w.witness.begin(u); waits {
			w.countTurn(w.uid)
		}
		if time.Sleep(w.upTo(longestUse)); !w.witness.lastDeletion().Equal(deleted) {
			time.Sleep(useAfterDeletion)
		}
		w.witness.end(u)
		if !u.lease && w.random.IntN(4) == 0 {
			free, lingerErr := w.linger(u.devices)
			defer func() {
				time.Sleep(lingerTime)
				err = errors.Join(err, lingerErr, free())
			}()
		}
		if killed = !u.lease && w.random.IntN(10) == 0; killed {
			w.kills.Add(1)
			_ = cmd.Process.Kill()
		}
	}
	_ = input.Close()
	switch err := cmd.Wait(); {
	case u.devices != nil && len(u.devices) != count:
		return fmt.Errorf("%q was given %q", args, u.devices)
	case killed:
	case err == nil && u.devices != nil:
		if waits {
			w.waitersServed.Add(1)
		}
	case waits:
		return fmt.Errorf("a waiter was lost: %q: %v: %s", args, cmd.ProcessState, &complaint)
	case cmd.ProcessState.ExitCode() == exitBusy:
		w.refusals.Add(1)
	case cmd.ProcessState.ExitCode() == exitFailed && w.faultSince(edges):
		w.failed.Add(1)
		time.Sleep(longestStop) // or thousands would fail in each fault
	default:
		return fmt.Errorf("%q: %v: %s", args, cmd.ProcessState, &complaint)
	}
	return nil
}

// harass waits for the process's answer, and meanwhile kills or stops one process in ten each.
func (w *worker) harass(ctx context.Context, cmd *exec.Cmd, answer <-chan []string) (devices []string, killed bool) {
	began := time.Now()
	fate, pause := w.random.IntN(10), w.upTo(longestStop)
	for fault := time.After(w.upTo(w.lifetime)); ; {
		select {
		case devices = <-answer:
			w.lifetime = time.Since(began)
			return devices, false
		case <-ctx.Done():
			_ = cmd.Process.Kill()
			return nil, true
		case <-fault:
			switch fate {
			case 0:
				w.kills.Add(1)
				_ = cmd.Process.Kill()
				return nil, true
			case 1:
				w.stops.Add(1)
				_ = cmd.Process.Signal(syscall.SIGSTOP)
				time.Sleep(pause)
				_ = cmd.Process.Signal(syscall.SIGCONT)
			}
		}
	}
}

// readGrant returns the devices that a job or `lock --json` names, or nil if it ends without any.
func readGrant(output *bufio.Reader, lease bool) []string {
	if lease {
		var granted struct{ Devices []string }
		_ = json.NewDecoder(output).Decode(&granted)
		return granted.Devices
	}
	line, err := output.ReadString('\n')
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(line), ",")
}
