package terminal

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// returnDelay is how often a suspended monitor looks whether it has the terminal again. No SIGCONT
// says so if there was no shell to stop for, or if it is brought back while running in the background.
const returnDelay = 300 * time.Millisecond

// followSignals handles resizing and job control. The signals that end the program end ctx.
func (s *session) followSignals(ctx context.Context, signals <-chan os.Signal, program *tea.Program) {
	var comeBack <-chan time.Time
	for {
		var sig os.Signal
		select {
		case <-ctx.Done():
		case <-comeBack:
		case sig = <-signals:
		case <-s.suspend:
			s.leave()
			_ = syscall.Kill(0, syscall.SIGTSTP)
			sig = syscall.SIGTSTP
		}
		switch {
		case ctx.Err() != nil:
			return
		case sig == syscall.SIGQUIT:
			s.leave()
			signal.Reset(sig)
			_ = syscall.Kill(os.Getpid(), syscall.SIGQUIT)
			return
		case sig == syscall.SIGWINCH:
			s.wiped.Store(true) // even a resize that is undone at once loses cells
		case sig == syscall.SIGTSTP || s.inBackground():
			comeBack = time.After(returnDelay)
		default:
			comeBack = nil
			_ = s.enter() // if the terminal is gone, the next read or write says so
		}
		program.Send(s.size())
	}
}
