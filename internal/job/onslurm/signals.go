package onslurm

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	// togetherWithin is how long Slurm may take to signal all of a job's processes.
	togetherWithin  = 500 * time.Millisecond
	untilSlurmKills = 365 * 24 * time.Hour
)

// signalFlag sends the signal of --signal to the batch script. Without B: it goes only to steps, and a job has none.
func signalFlag(flags []string, env mask.Env) []string {
	value, found := flagValue(flags, "--signal")
	if !found {
		value = env["SBATCH_SIGNAL"]
	}
	switch options, _, found := strings.Cut(value, ":"); {
	case value == "" || found && strings.Contains(strings.ToUpper(options), "B"):
		return nil
	case found:
		return []string{"--signal=B" + value}
	}
	return []string{"--signal=B:" + value}
}

// early returns how much sooner than its --time a job is ended. Slurm's limit is the same, and may
// leave it less than its grace, so the time to save must come before. A short job could not spare it.
func early(s *store.Submission) time.Duration {
	grace := cmp.Or(s.Grace, tree.UsualGrace)
	if s.TimeLimit < 10*grace {
		return 0
	}
	return grace
}

// relay deals with Slurm's signals. When Slurm ends a job it sends TERM, and KILL after the site's KillWait.
// With cgroups, that TERM mostly goes to the batch script alone. Otherwise every process gets it, and devtop adds none.
type relay struct {
	job tree.Tree
	// stopped ends with TERM and its like.
	stopped context.Context
	// toAll is set once a signal has reached a process below this one.
	toAll atomic.Bool
	once  sync.Once
}

func startRelay(stopped context.Context, job tree.Tree) *relay {
	r := &relay{job: job, stopped: stopped}
	r.startWitness()
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		for s := range signals {
			job.Pass(s.(syscall.Signal))
		}
	}()
	return r
}

// startWitness starts a process that gets what Slurm sends to a job's processes, and dies of it. Its
// title keeps it out of the job's tree. Without one, a job may get TERM twice.
func (r *relay) startWitness() {
	witness := &exec.Cmd{
		Path: "/bin/sh", Args: []string{string(self.Supervisor), "-c", "trap '' USR1 USR2; echo; read end"},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	input, inputErr := witness.StdinPipe()
	output, outputErr := witness.StdoutPipe()
	if inputErr != nil || outputErr != nil || witness.Start() != nil {
		return
	}
	go func() {
		defer input.Close()
		ready, _ := io.Copy(io.Discard, output)
		r.toAll.Store(ready > 0)
	}()
}

// started ends a job that has started, as soon as it is told to.
func (r *relay) started(tree.Process) {
	late := r.stopped.Err() != nil // for any TERM of Slurm's
	go r.once.Do(func() {          // one for all attempts
		<-r.stopped.Done()
		if time.Sleep(togetherWithin); late || !r.toAll.Load() {
			_ = r.job.End(untilSlurmKills)
		}
	})
}

// linger returns at once unless the job is being ended. Then a shell dies of TERM while its trainer
// still saves, and Slurm would kill the trainer as soon as the batch script had ended.
func (r *relay) linger() {
	for len(r.job.Members()) > 0 {
		if time.Sleep(togetherWithin); r.stopped.Err() == nil {
			return
		}
	}
}
