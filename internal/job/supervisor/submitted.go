package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

const (
	retryInterval = time.Second
	// runnerCheck is how often a supervisor sees to it that there is a runner.
	runnerCheck = 2 * time.Second
)

// errStoreGone means that a job's store was deleted. Its id may now be another job's.
var errStoreGone = errors.New("its store is gone")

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
	if !s.hasStoreOf(a) {
		return errStoreGone
	}
	r := Resources{Store: s.Channel.Store(), Open: s.Open, Notify: s.Notify, Commands: commands, Started: func(p tree.Process) {
		var lines store.Lines
		lines.Process(a.ID, p)
		_ = s.record(a, lines) // it matters only if this process is killed
	}}
	if a.Start.Claim != "" {
		if r.Hold, err = inheritHold(string(a.Submission.Want.Locks)); err != nil {
			return err
		}
		_ = r.Hold.Reassign(a.Start.Supervisor.PID, a.Start.Supervisor.Birth) // or it goes on naming the runner
	}
	stopKeepingRunner := s.keepRunner(a.Store)
	end, ended, err := a.Run(r)
	if errors.Is(err, fs.ErrExist) {
		end = store.End{State: job.Lost, Reason: "its log exists already, so it has run before"}
	} else if err != nil {
		return err
	}
	return s.conclude(a, end, ended, stopKeepingRunner)
}

// takeOver supervises a job whose first supervisor was killed. Only a parent is told an exit code.
func (s Setting) takeOver(b Beside, commands chan Command) error {
	stopKeepingRunner := s.keepRunner(b.Attempt.Store)
	why, err := b.supervise(commands)
	if err != nil {
		return err
	}
	end := b.Attempt.forcedEnd(why)
	if why == exited {
		end = store.End{State: job.Lost, Reason: SupervisorKilled}
	}
	return s.conclude(*b.Attempt, end, time.Now(), stopKeepingRunner)
}

// SupervisorKilled is the reason of a job that is lost in that way.
const SupervisorKilled = "its end was not seen: its supervisor was killed"

func (s Setting) conclude(a Attempt, end store.End, ended time.Time, stopKeepingRunner func()) (err error) {
	var lines store.Lines
	lines.End(a.ID, ended, end)
	for err = s.record(a, lines); err != nil && !errors.Is(err, errStoreGone); err = s.record(a, lines) { // a full disk must not lose the outcome
		message := fmt.Sprintf("job %d has ended, and will show so once that can be written down: %v", a.ID, err)
		_ = store.WriteNote(s.Channel, unrecordedNote, problem{message, time.Now()})
		time.Sleep(retryInterval)
	}
	if err != nil {
		return err
	}
	s.Channel.Supervisor(a.Start.Key).Remove()
	stopKeepingRunner()
	if end.Seen() {
		s.Channel.Store().Results(a.ID, a.Number).DropStatus()
	}
	s.Announce(a.ID)
	return nil
}

// keepRunner keeps the queue going while this supervisor lives. The result is for its end.
func (s Setting) keepRunner(identity string) (stop func()) {
	ticker := time.NewTicker(runnerCheck)
	wake := func() {
		if s.Channel.Identity() == identity && s.Channel.Store().Exists() {
			_ = s.WakeRunner() // jobs says that there is none
		}
	}
	go func() {
		for range ticker.C {
			wake()
		}
	}()
	return func() {
		ticker.Stop()
		index := s.Channel.Store().Index()
		defer index.Close()
		if s.Channel.Runner().HasReader() || index.Refresh() == nil && index.NeedsRunner() {
			wake()
		}
	}
}

// hasStoreOf reports whether the attempt's start is in the store that is there now.
func (s Setting) hasStoreOf(a Attempt) bool {
	jobs := s.Channel.Store()
	if s.Channel.Identity() == a.Store {
		return jobs.Exists()
	}
	var start store.Start // its user may only have given it another local directory
	unread := jobs.Visit(a.ID, func(e *store.Entry) { start, _ = e.Start() })
	return unread != nil || start.Key == a.Start.Key // what cannot be read cannot be written either, and that is tried again
}

func (s Setting) record(a Attempt, lines store.Lines) error {
	if !s.hasStoreOf(a) { // before the lock too, which would make the store again
		return errStoreGone
	}
	w, err := s.Channel.Store().Write()
	if err != nil {
		return err
	}
	defer w.Close()
	if !s.hasStoreOf(a) {
		return errStoreGone
	}
	return w.Append(lines)
}

// Stop tells the supervisor of a submitted job to cancel it.
func Stop(c store.Channel, start store.Start) {
	if !c.Supervisor(start.Key).Send(byte(Cancel)) {
		_ = start.Supervisor.Signal(syscall.SIGTERM) // if it has gone, the runner starts another
	}
	start.Supervisor.Continue()
}
