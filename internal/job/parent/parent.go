// Package parent runs one attempt at a job. The parent is a small copy of this program that keeps
// the job's hold, watches its devices and records its end, whatever becomes of the runner.
package parent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

// Title is a parent's name among processes.
const Title = procinfo.ParentTitle

const (
	pipeFD, recordFD = 3, 4
	retryInterval    = time.Second
)

// Setting is what a parent or a runner needs from the program round it.
type Setting struct {
	Channel channel.Channel
	// Args are given to each parent and runner after its title, so that it can make the same Setting.
	Args []string
	Open func(...devices.Option) *devices.System
	// Notify returns the user's command for events, as the settings are now.
	Notify func() string
}

// Command prepares a parent. It does nothing until it has read an [Attempt] from its input, so the
// caller can first record that it has started. The record is nil for a job on the CPU.
func (s Setting) Command(pipe, record *os.File) *exec.Cmd {
	cmd := self.Command(append([]string{Title}, s.Args...)...)
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{pipe, record}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// Main is a parent's whole life.
func Main(s Setting) error {
	self.Rename(Title)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT) // which also keeps the job from ignoring them
	syscall.CloseOnExec(pipeFD)
	syscall.CloseOnExec(recordFD)
	stop := make(chan struct{})
	go func() {
		select {
		case <-signals:
		case <-channel.Calls(os.NewFile(pipeFD, "pipe")):
		}
		close(stop)
	}()

	// Until the log exists, leaving is safe: the job goes back to the queue.
	var a Attempt
	if err := json.NewDecoder(os.Stdin).Decode(&a); err != nil {
		return err
	}
	jobs := s.Channel.Store()
	var hold *lockfile.Handle
	if a.Start.Claim != "" {
		var err error
		if hold, err = lockfile.At(string(a.Submission.Want.Locks)).Inherit(os.NewFile(recordFD, "record")); err != nil {
			return err
		}
	}
	end, ended, err := a.Run(Means{Store: jobs, Hold: hold, Open: s.Open, Stop: stop, Started: func(p tree.Process) {
		var lines store.Lines
		lines.Process(a.ID, p)
		_ = record(jobs, lines) // it matters only if this process is killed
	}})
	if errors.Is(err, fs.ErrExist) {
		end, ended = store.End{State: job.Lost, Reason: "its log exists already, so it has run before"}, time.Now()
	} else if err != nil {
		return err
	}

	var lines store.Lines
	lines.End(a.ID, ended, end)
	for record(jobs, lines) != nil && jobs.Exists() { // a full disk must not lose the outcome
		time.Sleep(retryInterval)
	}
	s.Channel.Parent(a.Start.Key).Remove()
	s.Channel.Runner().Ring()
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
