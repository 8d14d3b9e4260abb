package runner

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	lockFile, pipeFile = 0, 1
	wakeTimeout        = 10 * time.Second
)

// Wake makes the runner read the journal, and starts one if there is none.
func Wake(s supervisor.Setting) error {
	if err := RetireOlder(s.Channel); err != nil {
		return err
	}
	status, _ := Ask(s.Channel)
	status.Process.Continue()
	for began := time.Now(); !s.Channel.Runner().Notify(); time.Sleep(2 * time.Millisecond) {
		lock, err := s.Channel.ClaimRunner()
		switch {
		case lock != nil:
			err = start(s, lock)
			if _ = lock.Close(); err == nil {
				return nil
			}
		case err == nil && time.Since(began) > wakeTimeout:
			err = errors.New("another has its lock, but does not answer")
		}
		if err != nil {
			return fmt.Errorf("cannot start the runner of jobs: %w", err)
		}
	}
	return nil
}

// start opens the pipe before the runner has started, so that others see it as there at once.
func start(s supervisor.Setting, lock *os.File) error {
	if err := store.WriteNote(s.Channel, statusNote, firstStatus()); err != nil && !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	pipe, err := s.Channel.Runner().Listen()
	if err != nil {
		return err
	}
	defer pipe.Close()
	cmd := self.Runner.Command(s.Args...)
	cmd.ExtraFiles, cmd.Env = []*os.File{lock, pipe}, launch.Outside(mask.ParseEnv(os.Environ())).List()
	return self.Detach(cmd)
}

// RetireOlder ends a runner of an earlier release, which could not follow the records that this one writes.
func RetireOlder(c store.Channel) error {
	if status, alive := Ask(c); alive && status.IsOlder() {
		return Retire(c)
	}
	return nil
}

// IsOlder reports whether the runner is that of an earlier release.
func (s Status) IsOlder() bool { return s.Generation < generation }

// Retire ends the runner. Its running jobs go on, and the next [Wake] starts a new one.
func Retire(c store.Channel) error {
	for began := time.Now(); c.Runner().HasReader(); time.Sleep(2 * time.Millisecond) {
		for _, p := range tree.Helpers(self.Runner, string(c)) {
			_ = p.Signal(syscall.SIGKILL) // it is looked for again
		}
		if time.Since(began) > wakeTimeout {
			return errors.New("cannot replace the runner of your jobs, which may be in another container: end devtop-runner there")
		}
	}
	return nil
}
