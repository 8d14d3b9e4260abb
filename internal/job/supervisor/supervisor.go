// Package supervisor looks after a running job: it keeps its hold, reads its devices, and ends it
// at its time limit or on command.
//
// A submitted job is its supervisor's child, and has a log and a record. Any other process, such
// as the one that `devtop run` becomes, has a supervisor beside it.
package supervisor

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job/tree"
)

const upkeepInterval = time.Second

// Command is what another process tells a supervisor. It travels as one byte.
type Command byte

// The commands.
const (
	// Cancel ends the job for good.
	Cancel Command = 0
	// Release ends the hold, and leaves the process running. Python's claim sends it.
	Release Command = 'x'
	// Reread takes a submitted job's time limit from its store again.
	Reread Command = 'r'
	// Terminate ends the job as a failure. A signal to the supervisor means this.
	Terminate Command = 't'
)

// readCommands passes on the commands in a pipe, until that ends.
func readCommands(from io.Reader, to chan<- Command) {
	for reader := bufio.NewReader(from); ; {
		command, err := reader.ReadByte()
		if err != nil {
			return
		}
		to <- Command(command)
	}
}

// signalCommands returns a channel for commands, on which TERM and its like arrive as [Terminate].
// Catching them also keeps a child from ignoring them.
func signalCommands() chan Command {
	commands, signals := make(chan Command), make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	go func() {
		for range signals {
			commands <- Terminate
		}
	}()
	return commands
}

// Limit says when a job is ended, and how.
type Limit struct {
	// Time is how long it may run from Since, or 0 for ever.
	Time  time.Duration
	Since time.Time
	// Grace is its time to save its work. Zero means the usual.
	Grace time.Duration
}

// alarm is nil if there is no limit.
func (l Limit) alarm() <-chan time.Time {
	if l.Time == 0 {
		return nil
	}
	return time.After(l.Time - time.Since(l.Since))
}

// cause is why supervision is over.
type cause int

const (
	exited cause = iota // the job's first process ended by itself
	released
	timedOut
	cancelled
	terminated
)

// supervision is one job under care.
type supervision struct {
	job      tree.Tree
	limit    Limit
	commands <-chan Command
	// hold is nil for a job that has none of its own, and readings for one whose devices are not read.
	hold     *lockfile.Handle
	readings *readings
	// follower is nil for a job that has no log.
	follower  *follower
	overShare bool
	// upkeep is called every second. say gives the job's owner a message.
	upkeep func()
	say    func(message string)
	// reread, if set, returns the time limit as it is now.
	reread func() time.Duration
}

// until returns when finished is closed, or once the job has been ended with all its processes.
func (s *supervision) until(finished <-chan struct{}) cause {
	limit, why := s.limit.alarm(), exited
	end := func(reason cause) {
		if why == exited {
			why, limit = reason, nil
			finished = inBackground(func() { _ = s.job.End(cmp.Or(s.limit.Grace, tree.UsualGrace)) }) // what outlasts KILL still shows as use of the device
		}
	}
	for upkeep := time.Tick(upkeepInterval); ; {
		select {
		case <-finished:
			return why
		case <-limit:
			s.say("this job has run for its --time of " + units.Typed(s.limit.Time) + ", and is being ended")
			end(timedOut)
		case command := <-s.commands:
			switch command {
			case Release:
				return released
			case Reread:
				if why == exited && s.reread != nil {
					if s.limit.Time = s.reread(); s.hold != nil {
						_ = s.hold.SetTimeLimit(s.limit.Time) // only the others' estimates are at stake
					}
					limit = s.limit.alarm()
				}
			case Cancel:
				end(cancelled)
			case Terminate:
				end(terminated)
			}
		case <-upkeep:
			if s.hold != nil && s.hold.AskedToEnd() {
				return released
			}
			s.keepHold()
			s.upkeep()
		}
	}
}

func (s *supervision) keepHold() {
	if s.hold == nil {
		return
	}
	if s.follower != nil {
		s.hold.EstimatedEnd = *s.follower.end.Load()
	}
	if restored, _ := s.hold.Keep(); restored { // a failure is tried again in a second
		s.say("this job's lock was deleted and has been restored; check `devtop queue` for a second holder")
	}
}

// finish releases the hold, which the next job waits for, and only then completes the ledger.
func (s *supervision) finish() (ended time.Time) {
	ended = time.Now()
	if s.hold != nil {
		_ = s.hold.Release() // a record without its flock is dead anyway
	}
	s.readings.stop(ended)
	return ended
}

// inBackground returns a channel that is closed when work has returned.
func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
