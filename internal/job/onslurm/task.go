package onslurm

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// TaskArgument is devtop's first argument in a batch script. Scripts wait in Slurm's queue across
// upgrades, so it and what follows it must stay as they are.
const TaskArgument = "__slurm-task"

const (
	postRetry = time.Second
	// postTimeout is how long a full disk may keep an ended job's GPUs.
	postTimeout = time.Minute
)

// RunTask is the life of a batch script on its node: it runs one job of the array that starts with
// the id first. It returns the exit code for Slurm, which is 0 only if the job is done.
func (c *Cluster) RunTask(first int, open func(...devices.Option) *devices.System, notifyCommand string) (int, error) {
	self.Rename(string(self.Supervisor))
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	index, _ := strconv.Atoi(c.Client.Env["SLURM_ARRAY_TASK_ID"]) // one job alone has none
	p, err := c.readPlan(first, index)
	if err != nil {
		return 0, err
	}
	a := supervisor.Attempt{ID: first + index, Submission: p.Submission, Command: p.Commands[index], Variables: maps.Clone(c.Client.Env)}
	delete(a.Variables, "PWD")
	if a.Start.Supervisor, err = tree.Find(os.Getpid()); err != nil {
		return 0, err
	}
	signals := startRelay(stopped, tree.Tree{Root: a.Start.Supervisor})
	system := open()
	defer system.Close()
	c.claim(stopped, system, &a)

	jobs := c.Store()
	resources := supervisor.Resources{
		Store: jobs, Started: signals.started, Exited: signals.linger, Early: early(&a.Submission),
		Open:   func(...devices.Option) *devices.System { return system },
		Notify: func() string { return notifyCommand },
	}
	if a.Start.Code, err = jobs.NewCode(a.ID); err != nil {
		return 0, err
	}
	for a.Number = 1; ; a.Number++ {
		if _, err := os.Lstat(jobs.LogPath(a.ID, a.Number)); err == nil { // Slurm has run it before
			continue
		}
		end, bySlurm, err := c.attempt(stopped, a, resources, first)
		if err != nil {
			return 0, err
		}
		if end.State == job.Queued && !bySlurm && stopped.Err() == nil {
			continue
		}
		_ = system.Close() // the hold must not outlast the job
		if c.announce(a.ID, notifyCommand); end.State == job.Done {
			return 0, nil
		}
		return max(end.ExitCode.Or(1), 1), nil
	}
}

func (c *Cluster) readPlan(first, index int) (p plan, err error) {
	path := filepath.Join(c.arrayDir(first), planName)
	content, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	if json.Unmarshal(content, &p) != nil || p.Version != planVersion || index < 0 || index >= len(p.Commands) {
		return p, fmt.Errorf("%s is damaged, or from a newer devtop", path)
	}
	return p, nil
}

// claim gives the attempt the devices that Slurm gave the job. It holds them if it can, so that
// others see whose they are, but Slurm's word needs no lock, and its masks stay as they are.
func (c *Cluster) claim(ctx context.Context, system *devices.System, a *supervisor.Attempt) {
	a.Start.Node = c.Client.NodeName()
	snapshot, _ := system.Look(ctx, devices.View{}) // without a driver, the job itself will say so
	for _, d := range snapshot.Devices {
		if d.Slurm == devices.SlurmOwnJob {
			a.Start.Devices, a.Keys = append(a.Start.Devices, d.ID), append(a.Keys, d.Key)
		}
	}
	request := devices.Request{Devices: a.Start.Devices, AllowCPU: true, Note: a.Submission.Note, Command: a.Command.Argv()[0], TimeLimit: a.Submission.TimeLimit}
	if a.Submission.Want.CPU = len(a.Keys) == 0; a.Submission.Want.CPU {
		request.Devices, a.Start.Devices = []string{"cpu"}, []string{"cpu"}
	}
	if lock, err := system.Acquire(ctx, request); err == nil {
		for name, value := range lock.Variables {
			if strings.HasPrefix(name, "DEVTOP_") {
				a.Variables[name] = value
			}
		}
	}
}

// attempt runs the job once, and posts its start and its end. It reports whether Slurm ended it.
func (c *Cluster) attempt(stopped context.Context, a supervisor.Attempt, resources supervisor.Resources, first int) (end store.End, bySlurm bool, err error) {
	a.Start.Key = rand.Text()
	name := fmt.Sprintf("%d.%04d.", a.ID, a.Number)
	var lines store.Lines
	lines.Start(a.ID, a.Number, a.Start)
	if err := resources.Store.Post(name+"1-start", lines); err != nil {
		return end, false, err
	}
	end, ended, err := a.Run(resources)
	if err != nil {
		return end, false, err
	}
	forced, bySlurm := endBySlurm(c.messages(first, a.ID-first), &a.Submission)
	if bySlurm {
		end.State, end.Reason = forced.State, forced.Reason
	} else if stopped.Err() != nil && end.State != job.TimedOut { // it may have exited with 0 on TERM, and is not tried again
		end.State, end.Reason = job.Failed, "its supervisor was told to end it"
	}
	// The start is repeated, since a listing of the inbox may catch this post and miss the first.
	lines.End(a.ID, ended, end)
	for began := time.Now(); ; time.Sleep(postRetry) {
		if err = resources.Store.Post(name+"2-end", lines); err == nil {
			resources.Store.Results(a.ID, a.Number).DropStatus()
			return end, bySlurm, nil
		} else if time.Since(began) > postTimeout {
			return end, bySlurm, err
		}
	}
}

// announce runs the user's notify command on the node. Only this makes a job read the journal.
func (c *Cluster) announce(id int, command string) {
	if command == "" {
		return
	}
	index := c.Store().Index()
	defer index.Close()
	w, err := c.Store().Write()
	if err != nil {
		return
	}
	_ = errors.Join(index.Refresh(), w.TakePosts(index)) // with no record of the end, there is no event
	w.Close()
	_ = supervisor.NotifyOfEnd(index.Find(id), command) // nobody is here to be told
}
