package parent

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/naming/mask"
)

const upkeepInterval = time.Second

// Attempt is one run of a job's command.
type Attempt struct {
	ID, Number int
	Submission store.Submission
	Command    store.Command
	// Start names this process as the parent.
	Start store.Start
	// Keys are those of its devices, and Variables confine it to them.
	Keys      []string
	Variables map[string]string
}

// Means is what an attempt runs with.
type Means struct {
	Store store.Store
	// Hold may be nil. Run keeps it fresh, and releases it.
	Hold *lockfile.Handle
	Open func(...devices.Option) *devices.System
	// Stop ends the job when it is closed.
	Stop <-chan struct{}
	// Started is told the job's first process. It may block.
	Started func(tree.Process)
}

// Run runs the attempt, and returns how and when it ended. It takes over the process: its
// directory, umask, PATH and orphans. An error means that the command was not tried.
func (a Attempt) Run(m Means) (store.End, time.Time, error) {
	release := func() {
		if m.Hold != nil {
			_ = m.Hold.Release() // a record without its flock is dead anyway
		}
	}
	log, err := m.Store.CreateLog(a.ID, a.Number)
	if err != nil {
		release()
		return store.End{}, time.Time{}, err
	}
	defer log.Close()
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	defer signal.Stop(exits)
	pid, err := a.start(m, log)
	if err != nil {
		release()
		fmt.Fprintln(log, "devtop:", err)
		return a.orRetry(notStarted(err)), time.Now(), nil
	}
	birth, _ := procinfo.Running(pid)
	reported := make(chan struct{})
	go func() { m.Started(tree.Local(pid, birth)); close(reported) }()
	watcher := a.watch(m)

	end := a.supervise(m, &child{pid: pid}, exits)
	ended := time.Now()
	release()
	end.Usage = watcher.stop(ended)
	if end.State == job.Failed && end.Reason == "" {
		end.Reason = explain(end, log.Name(), m.Store.CheckRoom, watcher.fault)
	}
	<-reported
	return a.orRetry(end), ended, nil
}

func (a Attempt) orRetry(end store.End) store.End {
	if end.State != job.Done && a.Number <= a.Submission.Retries {
		end.State = job.Queued
	}
	return end
}

func (a Attempt) start(m Means, log *os.File) (pid int, err error) {
	stored, err := m.Store.Env(a.Submission.Env)
	if err != nil {
		return 0, fmt.Errorf("cannot read its environment: %w", err)
	}
	directory := string(a.Submission.Directory)
	if err := os.Chdir(directory); err != nil {
		return 0, fmt.Errorf("cannot enter its directory: %w", err)
	}
	defer func() { _ = os.Chdir("/") }()
	env := mask.ParseEnv(stored)
	env["PWD"], env[store.KeyVariable] = directory, a.Start.Key
	env[store.IDVariable], env[store.AttemptVariable] = strconv.Itoa(a.ID), strconv.Itoa(a.Number)
	if err := os.Setenv("PATH", env["PATH"]); err != nil {
		return 0, err
	}
	command, err := launch.Find(a.Command.Argv())
	if err != nil {
		return 0, err
	}
	child := launch.Child{Command: command, Env: env, Variables: a.Variables, Output: log}
	if m.Hold != nil {
		child.Record = m.Hold.File()
	}
	_ = tree.AdoptOrphans() // failing that, the mark finds most daemons
	syscall.Umask(a.Submission.Umask)
	return child.Start()
}

// supervise returns when the job has ended. If it was ended early or failed, its whole tree has
// gone by then: workers that were left behind would keep the devices from the next job.
func (a Attempt) supervise(m Means, c *child, exits <-chan os.Signal) store.End {
	var limit <-chan time.Time
	if a.Submission.TimeLimit > 0 {
		limit = time.After(a.Submission.TimeLimit)
	}
	var forced store.End
	var treeGone chan struct{}
	stop := m.Stop
	endTree := func(why store.End) {
		gone := make(chan struct{})
		forced, treeGone, limit, stop = why, gone, nil, nil
		go func() {
			_ = tree.Tree{Root: a.Start.Parent, Mark: a.Start.Mark()}.End(tree.Grace) // what outlasts KILL still shows as use of the device
			close(gone)
		}()
	}
	for upkeep, ending := time.Tick(upkeepInterval), false; ; {
		select {
		case <-exits:
			c.collect(c.pid)
		case <-upkeep:
			c.collect(anyChild)
			if m.Hold != nil {
				_, _ = m.Hold.Keep() // tried again in a second
			}
		case <-limit:
			endTree(a.Submission.TimedOut())
		case <-stop:
			endTree(store.End{State: job.Failed, Reason: "its parent process was told to end it"})
		case <-treeGone:
			treeGone = nil
			c.collect(anyChild)
		}
		ending = ending || treeGone != nil
		switch {
		case !c.ended || treeGone != nil:
		case !ending && c.status != 0 && c.collect(anyChild):
			endTree(store.End{})
		default:
			return c.end(forced)
		}
	}
}
