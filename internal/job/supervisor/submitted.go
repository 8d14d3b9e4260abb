package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

const retryInterval = time.Second

// Command prepares the supervisor of a submitted job. That does nothing until it has read its
// [Order], so the caller can first record that it has started. The record is nil for a job on the CPU.
func (s Setting) Command(commands, record *os.File) *exec.Cmd {
	cmd := self.Supervisor.Command(s.Args...)
	cmd.ExtraFiles = []*os.File{commands, record}
	return cmd
}

// runAttempt runs a job of this host's store, and records its end, whatever becomes of the runner.
// Until the log exists, leaving is safe: the job goes back to the queue.
func (s Setting) runAttempt(a Attempt, commands chan Command) (err error) {
	go readCommands(self.File(commandsFile), commands)
	jobs := s.Channel.Store()
	r := Resources{Store: jobs, Open: s.Open, Commands: commands, Started: func(p tree.Process) {
		var lines store.Lines
		lines.Process(a.ID, p)
		_ = record(jobs, lines) // it matters only if this process is killed
	}}
	if a.Start.Claim != "" {
		if r.Hold, err = inheritHold(string(a.Submission.Want.Locks)); err != nil {
			return err
		}
	}
	end, ended, err := a.Run(r)
	if errors.Is(err, fs.ErrExist) {
		end = store.End{State: job.Lost, Reason: "its log exists already, so it has run before"}
	} else if err != nil {
		return err
	}
	var lines store.Lines
	lines.End(a.ID, ended, end)
	for record(jobs, lines) != nil && jobs.Exists() { // a full disk must not lose the outcome
		time.Sleep(retryInterval)
	}
	s.Channel.Supervisor(a.Start.Key).Remove()
	s.Channel.Runner().Notify()
	s.Announce(a.ID)
	return nil
}

func record(jobs store.Store, lines store.Lines) error {
	if !jobs.Exists() {
		return fs.ErrNotExist
	}
	w, err := jobs.Write()
	if err != nil {
		return err
	}
	defer w.Close()
	return w.Append(lines)
}

// Stop tells the supervisor of a submitted job to cancel it.
func Stop(c channel.Channel, start store.Start) {
	if !c.Supervisor(start.Key).Send(byte(Cancel)) {
		_ = start.Supervisor.Signal(syscall.SIGTERM) // if it has gone, the runner starts another
	}
	start.Supervisor.Continue()
}
