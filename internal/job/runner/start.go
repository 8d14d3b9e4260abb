package runner

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// recordTimeout is more than a supervisor needs to find the cause of a failure, and to record it.
const recordTimeout = 3 * time.Second

// startJobs starts the jobs that have their devices, and asks for those of the next.
func (r *runner) startJobs(w *store.Writer) error {
	r.waiters.match(r.candidates())
	if granted := r.waiters.take(r.followsUnrecordedEnd); granted != nil {
		r.poke() // one at a time, so that others get the store's lock in between
		if err := r.start(w, granted); err != nil {
			granted.leave()
			return err
		}
		r.waiters.match(r.candidates())
	} else if !r.index.Has(job.Queued) {
		r.waiters.close()
	}
	return nil
}

// followsUnrecordedEnd reports whether a grant is for the device of a job that has let go of it, but
// still counts as running. That job's end may put another first: its next attempt, or one that
// comes after it.
func (r *runner) followsUnrecordedEnd(grant progress) bool {
	if claim := grant.lock.Claim; claim.ID == "" || claim.ShareBytes > 0 || time.Since(grant.granted) > recordTimeout {
		return false
	}
	return slices.ContainsFunc(slices.Collect(r.index.In(job.Running)), func(e *store.Entry) bool {
		start, _ := e.Start()
		return slices.ContainsFunc(grant.lock.Devices, func(d devices.Info) bool { return slices.Contains(start.Devices, d.ID) })
	})
}

// start hands a job and its hold to a new supervisor. The supervisor hears of the job only once the start
// is on disk, so no crash can make a job run twice.
func (r *runner) start(w *store.Writer, granted *waiter) (err error) {
	if err := r.store.CheckRoom(); err != nil {
		return err
	}
	lock := granted.latest().lock
	a := supervisor.Attempt{
		ID: granted.entry.ID, Number: granted.entry.Attempts + 1, Submission: *granted.submission, Command: granted.command,
		Store: r.Channel.Identity(), Start: store.Start{Key: rand.Text(), Claim: lock.Claim.ID, Rereads: true}, Variables: lock.Variables,
		RunsInto: lock.RunsInto,
	}
	if a.Start.Code, err = granted.entry.NewCode(); err != nil {
		return err
	}
	if claim := lock.Claim; !claim.Ends.IsZero() { // it may be the machine's max_time
		a.Submission.TimeLimit = claim.Ends.Sub(claim.Since)
	}
	for _, d := range lock.Devices {
		a.Start.Devices, a.Keys = append(a.Start.Devices, d.ID), append(a.Keys, d.Key)
	}
	a.Start.TimeLimit, r.limits[a.ID] = a.Submission.TimeLimit, a.Submission.TimeLimit
	pipe := r.Channel.Supervisor(a.Start.Key)
	listener, err := pipe.Listen()
	if err != nil {
		return err
	}
	record := lock.Detach()
	defer func() {
		if _, _ = listener.Close(), record.Close(); err != nil {
			pipe.Remove()
		}
	}()
	cmd := r.Command(listener, record)
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start a process: %w", err)
	}
	if a.Start.Supervisor, err = tree.Find(cmd.Process.Pid); err == nil {
		var lines store.Lines
		lines.Start(a.ID, a.Number, a.Start)
		err = w.Commit(r.index, lines)
	}
	go func(recorded bool) {
		if recorded {
			_ = json.NewEncoder(input).Encode(supervisor.Order{Attempt: &a}) // a supervisor that has died is settled later
		}
		_ = input.Close()
		_ = cmd.Wait()
		r.poke()
	}(err == nil)
	return err
}
