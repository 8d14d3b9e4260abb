package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	firstUID = 61001
	// A keeper lets go a moment after its job ends.
	settlingTime = 30 * time.Second
	// Those still waiting at the end must all be served within this time.
	drainTime = 3 * time.Minute
)

// trial is one stress run.
type trial struct {
	binary, driver, dir string // devtop, the stand-in driver, and a directory that every user may write
	older               string // another devtop, which every fourth worker runs, or ""
	processes, gpus     int
	grants              int // how many to reach
	seed                uint64
	longestFault        time.Duration // 0 for no faults
	stopAtViolation     bool
	progress            io.Writer

	witness                witness
	leftovers              leftovers
	faults                 int
	faultEdges             atomic.Int64 // odd while a fault is in force
	kills, stops, refusals atomic.Int64
	failed                 atomic.Int64 // requests that were not to wait, and that a fault ended
	waitersServed          atomic.Int64
	leftLocked             int
	ruleChanges            int
	turns                  [3]atomic.Int64 // by user
}

// users returns three uids, or only one's own without the privilege to be others.
func users() []int {
	if os.Geteuid() != 0 {
		return []int{os.Geteuid()}
	}
	return []int{firstUID, firstUID + 1, firstUID + 2}
}

func (t *trial) command(uid int, args ...string) *exec.Cmd {
	cmd := exec.Command(t.binary, args...)
	cmd.Dir = t.dir
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + t.dir + "/home" + strconv.Itoa(uid), "LD_LIBRARY_PATH=" + t.driver,
		"DEVTOP_LOCK_DIR=" + t.lockDir(), "DEVTOP_SYSTEM_DIR=" + t.dir, "HOST_SYS=" + t.dir, "HOST_DEV=" + t.dir,
		"NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=" + strconv.Itoa(t.gpus), "NVML_STANDIN_CONTROL=" + t.dir + "/control",
	}
	if uid != os.Geteuid() {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	}
	return cmd
}

func (t *trial) output(uid int, args ...string) ([]byte, error) {
	out, err := t.command(uid, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%q: %w: %s", args, err, exit.Stderr)
	}
	return out, err
}

// readGPUs returns each GPU's memory, and how many GPUs are not free or are waited for.
func (t *trial) readGPUs() (memory map[string]uint64, taken int, err error) {
	out, err := t.output(users()[0], "list", "--json")
	if err != nil {
		return nil, 0, err
	}
	var snapshot struct {
		Devices []struct {
			ID      string
			Memory  uint64 `json:"memory_total_bytes"`
			Locks   []struct{}
			Free    bool
			Waiting int
		}
	}
	if err := json.Unmarshal(out, &snapshot); err != nil || len(snapshot.Devices) != 1+t.gpus {
		return nil, 0, errors.Join(err, fmt.Errorf("devtop does not see %d GPUs: %s", t.gpus, out))
	}
	memory = map[string]uint64{}
	for _, d := range snapshot.Devices[1:] {
		if memory[d.ID] = d.Memory; !d.Free || len(d.Locks) > 0 || d.Waiting > 0 {
			taken++
		}
	}
	return memory, taken, nil
}

// run returns an error if the trial could not be carried out. The witness has the verdict.
func (t *trial) run(ctx context.Context) (err error) {
	defer syscall.Umask(syscall.Umask(0o077))
	t.leftovers.jobs = map[string]int{}
	if err := writeForAll(t.dir+"/control", ""); err != nil {
		return err
	}
	if t.witness.memory, _, err = t.readGPUs(); err != nil {
		return err
	}
	// Workers start processes while starting lasts, and let them go on while ctx does.
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	starting, stop := context.WithCancel(ctx)
	defer stop()
	var workers sync.WaitGroup
	failures, uids := make([]error, t.processes+2), users()
	run := func(i int, work func() error) {
		workers.Go(func() {
			if failures[i] = work(); failures[i] != nil {
				abort()
			}
		})
	}
	for i := range t.processes {
		w := worker{trial: t, uid: userOf(i, uids), runsOlder: t.older != "" && i%4 == 3, leases: i < len(uids), random: rand.New(rand.NewPCG(t.seed, uint64(i)))}
		run(i, func() error { return w.work(ctx, starting) })
	}
	if t.longestFault > 0 {
		run(t.processes+1, func() error { return t.changeRules(starting) })
		run(t.processes, func() error { return t.injectFaults(starting) })
	}
	t.watch(ctx)
	if stop(); t.stopAtViolation {
		abort()
	}
	overdue := time.AfterFunc(drainTime, abort)
	workers.Wait()
	if !overdue.Stop() {
		return fmt.Errorf("some waiters were still not served %v after the last had joined", drainTime)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for deadline := time.Now().Add(settlingTime); ; time.Sleep(50 * time.Millisecond) {
		if _, t.leftLocked, err = t.readGPUs(); err != nil || t.leftLocked == 0 || time.Now().After(deadline) {
			return err
		}
	}
}

// watch returns once there have been enough grants.
func (t *trial) watch(ctx context.Context) {
	for reports := time.Tick(30 * time.Second); ; {
		grants, violations := t.witness.counts()
		if grants >= t.grants || violations > 0 && t.stopAtViolation {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-reports:
			fmt.Fprintf(t.progress, "%d grants, %d refusals, %d violations\n", grants, t.refusals.Load(), violations)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (t *trial) String() string {
	return fmt.Sprintf("processes %d, users %d, GPUs %d, seed %d\ngrants %d (at most %d at once), refusals %d, kill -9 %d, stops %d\n"+
		"faults %d, jobs whose memory lingered %d, requests without --wait that a fault ended %d\n"+
		"waiters served %d; changes of the rules %d; turns of the user with priority %d, with a sweep %d, with few jobs %d\n"+
		"double grants %d, oversubscribed shares %d, left locked %d\n"+
		"overlaps with a lease that had just been deleted %d",
		t.processes, len(users()), t.gpus, t.seed, t.witness.grants, t.witness.peak, t.refusals.Load(), t.kills.Load(), t.stops.Load(),
		t.faults, t.leftovers.count, t.failed.Load(), t.waitersServed.Load(),
		t.ruleChanges, t.turns[0].Load(), t.turns[1].Load(), t.turns[2].Load(),
		t.witness.doubleGrants, t.witness.oversubscribed, t.leftLocked, t.witness.leaseOverlaps)
}

func (t *trial) verdict() error {
	switch {
	case t.witness.firstViolation != "":
		return errors.New(t.witness.firstViolation)
	case t.leftLocked > 0:
		return fmt.Errorf("%d GPUs were left locked", t.leftLocked)
	case t.witness.grants < t.grants:
		return fmt.Errorf("only %d of %d grants were made", t.witness.grants, t.grants)
	}
	return t.checkTurns()
}
