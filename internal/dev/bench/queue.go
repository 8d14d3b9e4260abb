//go:build linux && cgo

package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const (
	queueUsers, firstQueueUID = 5, 61001
	jobLength                 = time.Second
	restWindow                = 12 * time.Second // twice the longest that a waiter sleeps
)

var longQueue = flag.Int("waiters", 600, "length of the queue")

// queueFigures is what one queue cost.
type queueFigures struct {
	overIdeal, restPercent, threads, jobMS float64
	unsharedMiB, handOver                  figure
}

func measureQueue(l *lab) (*table, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("acting as five users needs root")
	}
	if err := os.Chmod(l.dir, 0o755); err != nil {
		return nil, err
	}
	f, err := l.serveQueue(*longQueue)
	if err != nil {
		return nil, err
	}
	t := newTable(fmt.Sprint(*longQueue, " waiters with jobs of 1 s"), "devtop")
	t.check("Time to finish, divided by the ideal", under(f.overIdeal, longestQueueFactor), one(f.overIdeal))
	t.add("At rest together, % of a core", one(f.restPercent))
	t.add("A waiter's memory that is not shared, MiB", f.unsharedMiB)
	t.add("A waiter's threads, mean", one(f.threads))
	t.add("CPU time for a job, ms", one(f.jobMS))
	t.add("Hand-over, ms", f.handOver)
	return t, nil
}

// queuedJob is a waiter, and then the time for which its job had a GPU.
type queuedJob struct {
	cmd          *exec.Cmd
	device       string
	began, ended time.Time
}

// serveQueue queues the jobs behind a holder of every GPU, measures them at rest, and lets them run.
func (l *lab) serveQueue(size int) (f queueFigures, err error) {
	holder, err := l.startHolder()
	if err != nil {
		return f, err
	}
	defer kill(holder)
	jobs, pids := make([]queuedJob, size), make([]int, size)
	var running sync.WaitGroup
	for i := range jobs {
		output, err := l.startWaiter(&jobs[i], firstQueueUID+i%queueUsers)
		if err != nil {
			return f, err
		}
		defer kill(jobs[i].cmd)
		pids[i] = jobs[i].cmd.Process.Pid
		running.Go(func() { jobs[i].observe(output) })
	}
	if err := l.awaitWaiters(size); err != nil {
		return f, err
	}
	atRest, err := f.measureRest(pids)
	if err != nil {
		return f, err
	}

	released := time.Now()
	kill(holder)
	running.Wait()
	rounds := (size + usualGPUs - 1) / usualGPUs
	f.overIdeal = float64(time.Since(released)) / float64(time.Duration(rounds)*jobLength)
	spent := -atRest
	for _, job := range jobs {
		if err := job.cmd.Wait(); err != nil {
			return f, fmt.Errorf("a queued job failed: %w", err)
		}
		spent += job.cmd.ProcessState.UserTime() + job.cmd.ProcessState.SystemTime()
	}
	f.jobMS, f.handOver = milliseconds(spent)/float64(size), handOvers(jobs)
	return f, nil
}

func (l *lab) startWaiter(job *queuedJob, uid int) (io.Reader, error) {
	script := fmt.Sprintf(`echo "$DEVTOP_DEVICES"; exec sleep %v`, jobLength.Seconds())
	job.cmd = l.onIdleGPUs("run", "--timeout", "20m", "--", "sh", "-c", script)
	job.cmd.Dir, job.cmd.SysProcAttr.Credential = l.dir, &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	output, err := job.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return output, job.cmd.Start()
}

func (job *queuedJob) observe(output io.Reader) {
	lines := bufio.NewReader(output)
	job.device, _ = lines.ReadString('\n') // Wait reports a job that never ran
	job.began = time.Now()
	_, _ = lines.ReadByte()
	job.ended = time.Now()
}

// measureRest also returns the CPU time that the waiters spent in its window.
func (f *queueFigures) measureRest(pids []int) (time.Duration, error) {
	time.Sleep(warmUp)
	before, err := cpuTime(pids...)
	if err != nil {
		return 0, err
	}
	time.Sleep(restWindow)
	after, err := cpuTime(pids...)
	f.restPercent = 100 * (after - before).Seconds() / restWindow.Seconds()
	for _, pid := range pids {
		threads, threadsErr := status(pid, "Threads")
		unshared, memoryErr := unsharedMiB(pid)
		if err = errors.Join(err, threadsErr, memoryErr); err != nil {
			return 0, err
		}
		f.threads += threads / float64(len(pids))
		f.unsharedMiB.add(unshared)
	}
	return after - before, nil
}

func unsharedMiB(pid int) (total float64, err error) {
	memory := sysfs.Dir("/proc/"+strconv.Itoa(pid)).Pairs("smaps_rollup", ":")
	for _, field := range []string{"Private_Clean", "Private_Dirty"} {
		kib, err := strconv.ParseFloat(strings.TrimSuffix(memory[field], " kB"), 64)
		if err != nil {
			return 0, fmt.Errorf("the memory of process %d: %w", pid, err)
		}
		total += kib / 1024
	}
	return total, nil
}

// handOvers returns the time for which each GPU stood between one job and the next.
func handOvers(jobs []queuedJob) (gaps figure) {
	slices.SortFunc(jobs, func(a, b queuedJob) int { return a.began.Compare(b.began) })
	lastEnd := map[string]time.Time{}
	for _, job := range jobs {
		if ended, had := lastEnd[job.device]; had {
			gaps.add(milliseconds(job.began.Sub(ended)))
		}
		lastEnd[job.device] = job.ended
	}
	return gaps
}
