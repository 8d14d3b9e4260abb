// Package runner starts a user's queued jobs as devices come free. There is one runner for a user
// and host. It keeps nothing that is not in the store, so it can be killed at any moment.
package runner

import (
	"cmp"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// upkeepInterval is how often the runner looks for what nobody tells it, such as a supervisor's death.
const upkeepInterval = time.Second

type runner struct {
	supervisor.Setting
	store      store.Store
	index      *store.Index
	lock, pipe *os.File

	cores   int
	waiters waiters
	status  Status // as it was last written
	// changed receives when a command, a waiter or a supervisor has something to tell.
	changed chan struct{}
	// restUntil keeps jobs from starting for a moment after a fault, which fault then names.
	restUntil time.Time
	fault     string
	// supervisors has those that were seen at work, and have not yet exited.
	supervisors map[tree.Process]bool
	// limits has, by id, the time limit that each running job's supervisor has been told.
	limits     map[int]time.Duration
	searched   time.Time
	background sync.WaitGroup
}

// Main is a runner's whole life, which ends with the last job.
func Main(s supervisor.Setting) error {
	syscall.Umask(0o077)
	if err := self.SetNonblock(pipeFile); err != nil { // so that closing it ends the read
		return err
	}
	r := &runner{
		Setting: s, store: s.Channel.Store(), index: s.Channel.Store().Index(), cores: devices.Threads(), supervisors: map[tree.Process]bool{}, limits: map[int]time.Duration{},
		lock: self.File(lockFile), pipe: self.File(pipeFile), changed: make(chan struct{}, 1), status: firstStatus(),
	}
	r.waiters = waiters{systems: Systems{Open: s.Open}, changed: r.poke}
	r.status.Process, _ = tree.Find(os.Getpid()) // without it, nobody lets it go on after a SIGSTOP
	account.ThisLogin().LeaveTerminal(string(self.Runner))
	defer r.background.Wait()
	defer r.waiters.close()
	r.writeStatus()
	go r.listen()
	for upkeep := time.Tick(upkeepInterval); r.store.Exists(); {
		if !s.Channel.Runner().IsSameFile(r.pipe) { // a cleaner took the local directory, and the lock with it
			if r.waiters.close(); Wake(s) == nil {
				return nil
			}
		} else if finished, err := r.step(); finished {
			return nil
		} else if err != nil {
			r.fault, r.restUntil = err.Error(), time.Now().Add(upkeepInterval/2)
			r.waiters.close()
		}
		r.writeStatus()
		select {
		case <-r.changed:
		case <-upkeep:
		}
	}
	return nil
}

func (r *runner) listen() {
	for buffer := make([]byte, 512); ; r.poke() {
		if _, err := r.pipe.Read(buffer); err != nil {
			return
		}
	}
}

func (r *runner) poke() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// step does all that can be done now. It holds the store's lock, so that no job is cancelled while
// it starts, and none is submitted while the runner leaves.
func (r *runner) step() (finished bool, err error) {
	if err := r.index.Refresh(); err != nil { // most of the reading needs no lock
		return false, err
	}
	r.watchSupervisors()
	w, err := r.lockStore()
	if err != nil {
		return false, err
	}
	defer w.Close()
	if err := cmp.Or(w.Stuck, r.index.Refresh()); err != nil {
		return false, err
	}
	ended, requeued, err := Settle(r.Channel, w, r.index)
	if err != nil {
		return false, err
	}
	if requeued {
		r.restUntil = time.Now().Add(upkeepInterval / 2) // supervisors that cannot start must not make a busy loop
	}
	lines, hopeless := r.index.GiveUp(r.index.In(job.Queued), r.hopeless)
	if err = w.Commit(r.index, lines); err == nil {
		ended = append(ended, hopeless...)
	}
	if len(ended) > 0 {
		r.background.Go(func() { r.Announce(ended...) })
	}
	if err := cmp.Or(err, w.Commit(r.index, r.pauseFailing())); err != nil {
		return false, err
	}
	if !r.index.NeedsRunner() {
		r.waiters.close()
		_, _ = r.pipe.Close(), r.lock.Close()
		return true, nil
	}
	if time.Now().Before(r.restUntil) {
		return false, nil
	}
	if r.fault != "" {
		if err := r.store.CheckRoom(); err != nil {
			return false, err
		}
		r.fault = ""
	}
	return false, r.startJobs(w)
}

// lockStore goes on watching the running jobs while it waits, as whoever has the lock may be suspended.
func (r *runner) lockStore() (w *store.Writer, err error) {
	locked := make(chan struct{})
	go func() {
		defer close(locked)
		w, err = r.store.Write()
	}()
	for {
		select {
		case <-locked:
			return w, err
		case <-time.After(upkeepInterval):
			r.findSupervisors()
			r.watchSupervisors()
		}
	}
}
