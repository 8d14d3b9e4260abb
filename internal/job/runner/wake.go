package runner

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/launch"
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
	if err := channel.WriteNote(s.Channel, statusNote, Status{Generation: generation}); err != nil && !errors.Is(err, syscall.ENOSPC) {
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

// Retire ends a runner of an earlier release, which could not follow the records that this one
// writes. Its running jobs go on, and the next [Wake] starts a new runner. Call it under the store's lock.
func Retire(c channel.Channel) error {
	if status, alive := Ask(c); !alive || status.Generation >= generation {
		return nil
	}
	family, err := procinfo.Family()
	for pid, kin := range family {
		if self.Role(procinfo.Title(pid)) != self.Runner {
			continue
		}
		if p, _ := procinfo.Find(pid); p.UID == os.Geteuid() && strings.Contains(p.Command+" ", " "+string(c)+" ") {
			err = tree.Local(pid, kin.Birth).Signal(syscall.SIGKILL)
		}
	}
	for began := time.Now(); err == nil && c.Runner().HasReader(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > wakeTimeout {
			err = errors.New("it may run in another container: end devtop-runner there")
		}
	}
	if err != nil {
		return fmt.Errorf("cannot replace the runner of an older devtop: %w", err)
	}
	return nil
}
