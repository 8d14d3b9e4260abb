package runner

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/parent"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	lockFD, pipeFD = 3, 4
	wakeTimeout    = 10 * time.Second
)

// Wake makes the runner read the journal, and starts one if there is none.
func Wake(s parent.Setting) error {
	for began := time.Now(); !s.Channel.Runner().Ring(); time.Sleep(2 * time.Millisecond) {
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
func start(s parent.Setting, lock *os.File) error {
	pipe, err := s.Channel.Runner().Listen()
	if err != nil {
		return err
	}
	defer pipe.Close()
	if err := self.KeepDescriptors(); err != nil {
		return err
	}
	cmd := self.Command(append([]string{tree.RunnerTitle}, s.Args...)...)
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = "/", []*os.File{lock, pipe}, &syscall.SysProcAttr{Setsid: true}
	// Few threads, as a server may have 128 cores and a limit on processes.
	cmd.Env = append(launch.Outside(mask.ParseEnv(os.Environ())).List(), "GOMAXPROCS=2", "GOGC=50")
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
