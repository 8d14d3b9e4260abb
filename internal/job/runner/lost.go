package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

// attempt is a running job's processes.
type attempt struct {
	store.Start
	first tree.Process // zero until its parent has recorded it
}

func attemptOf(book *store.Book, e *store.Entry) (attempt, error) {
	start, startErr := book.Start(e)
	first, firstErr := book.Process(e)
	return attempt{start, first}, errors.Join(startErr, firstErr)
}

func (a attempt) hasParent(c channel.Channel) bool {
	return a.Parent.Running() || !a.Parent.Visible() && c.Parent(a.Key).Heard()
}

func (a attempt) gone(c channel.Channel) bool { return !a.hasParent(c) && !a.first.Running() }

// AnyGone reports whether [Settle] may have something to do.
func AnyGone(c channel.Channel, book *store.Book) bool {
	for _, e := range book.Unfinished() {
		if e.State == job.Running {
			if a, err := attemptOf(book, e); err == nil && a.gone(c) {
				return true
			}
		}
	}
	return false
}

// Settled is what [Settle] did.
type Settled struct {
	Ended    []int
	Requeued bool
}

// Settle records the fate of each job that counts as running, but whose parent and process have
// both gone. The book must have been refreshed under the lock.
func Settle(c channel.Channel, w *store.Writer, book *store.Book) (settled Settled, err error) {
	var lines store.Lines
	for _, e := range book.Unfinished() {
		if e.State != job.Running {
			continue
		}
		a, err := attemptOf(book, e)
		if err != nil || !a.gone(c) {
			continue
		}
		c.Parent(a.Key).Remove()
		// A parent makes the log before it starts the command. Only a power cut could hide that.
		if _, err := os.Lstat(c.Store().LogPath(e.ID, e.Attempts)); errors.Is(err, fs.ErrNotExist) && a.Parent.ThisBoot() && a.first.PID == 0 {
			lines.Unstart(e.ID)
			settled.Requeued = true
			continue
		}
		reason := "its end was not seen: its parent process was killed"
		if !a.Parent.ThisBoot() {
			reason = "the machine restarted while it ran"
		}
		lines.GiveUp(e.ID, job.Lost, reason)
		settled.Ended = append(settled.Ended, e.ID)
	}
	return settled, commit(w, book, lines)
}

// stopOverdue ends the running jobs that were cancelled, in case the command that cancelled them
// did not live to do so. For a job whose parent was killed, it also keeps the time limit.
func (r *runner) stopOverdue() {
	for _, e := range r.book.Unfinished() {
		if e.State != job.Running {
			continue
		}
		s, _ := r.book.Submission(e.Batch)
		late := s.TimeLimit > 0 && time.Since(e.Started()) > s.TimeLimit
		if !e.Cancelling && !late {
			continue
		}
		switch a, err := attemptOf(r.book, e); {
		case err != nil || r.ending[a.Key]:
		case !a.hasParent(r.Channel):
			r.ending[a.Key] = true
			r.errands.Go(func() {
				_ = tree.Tree{Root: cmp.Or(a.first, a.Parent), Mark: a.Mark()}.End(tree.Grace) // it stays listed as running
				r.poke()
			})
		case e.Cancelling:
			Stop(r.Channel, a.Start)
		}
	}
}

// Stop tells an attempt's parent to end it.
func Stop(c channel.Channel, start store.Start) {
	if !c.Parent(start.Key).Ring() {
		_ = start.Parent.Signal(syscall.SIGTERM) // if it has gone, the runner ends the job
	}
}
