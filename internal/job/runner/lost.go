package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"

	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/tree"
)

// attempt is a running job's processes.
type attempt struct {
	store.Start
	first tree.Process // zero until its supervisor has recorded it
}

func attemptOf(e *store.Entry) (attempt, error) {
	start, startErr := e.Start()
	first, firstErr := e.Process()
	if first.PID == 0 && start.Key != "" && !start.Supervisor.Running() { // it was killed before it could say
		if members := (tree.Tree{Root: start.Supervisor, Mark: start.Mark()}).Members(); len(members) > 0 {
			first = members[0]
		}
	}
	return attempt{start, first}, errors.Join(startErr, firstErr)
}

func (a attempt) hasSupervisor(c store.Channel) bool {
	return a.Supervisor.Running() || c.Supervisor(a.Key).HasReader()
}

func (a attempt) gone(c store.Channel) bool { return !a.hasSupervisor(c) && !a.first.Running() }

// AnyGone reports whether [Settle] may have something to do.
func AnyGone(c store.Channel, index *store.Index) bool {
	for e := range index.In(job.Running) {
		if a, err := attemptOf(e); err == nil && a.gone(c) {
			return true
		}
	}
	return false
}

// Settle records the fate of each job that counts as running, but whose supervisor and process have
// both gone. The index must have been refreshed under the lock.
func Settle(c store.Channel, w *store.Writer, index *store.Index) (lost []int, requeued bool, err error) {
	var lines store.Lines
	for e := range index.In(job.Running) {
		a, err := attemptOf(e)
		if err != nil || !a.gone(c) {
			continue
		}
		c.Supervisor(a.Key).Remove()
		// A supervisor makes the log before it starts the command. Only a power cut could hide that.
		if _, err := os.Lstat(e.Results().Log); errors.Is(err, fs.ErrNotExist) && a.Supervisor.ThisBoot() && a.first.PID == 0 {
			lines.Unstart(e.ID)
			requeued = true
			continue
		}
		reason := supervisor.SupervisorKilled
		if !a.Supervisor.ThisBoot() {
			reason = "the machine restarted while it ran"
		}
		followed(e).Recover()
		lines.End(e.ID, time.Now(), store.End{State: job.Lost, Reason: reason})
		lost = append(lost, e.ID)
	}
	return lost, requeued, w.Commit(index, lines)
}

// watchSupervisors sees to it that each running job has a supervisor at work, which has heard of
// any cancellation. It needs no lock, so a time limit holds while another command keeps that.
func (r *runner) watchSupervisors() {
	maps.DeleteFunc(r.limits, func(id int, _ time.Duration) bool { e := r.index.Find(id); return e == nil || e.State != job.Running })
	for p := range r.supervisors {
		if p.Continue(); !p.Running() {
			delete(r.supervisors, p)
		}
	}
	for e := range r.index.In(job.Running) {
		a, err := attemptOf(e)
		if err != nil {
			continue
		}
		if r.supervisors[a.Supervisor] = true; !a.hasSupervisor(r.Channel) && a.first.Running() {
			r.replaceSupervisor(e, a)
		}
		if !a.Supervisor.Running() { // the record does not name its replacement
			r.findSupervisors()
		}
		if limit := cmp.Or(e.Submission().TimeLimit, a.TimeLimit); a.Rereads && limit != r.limits[e.ID] && r.Channel.Supervisor(a.Key).Send(byte(supervisor.Reread)) {
			r.limits[e.ID] = limit
		}
		if e.Cancelling {
			supervisor.Stop(r.Channel, a.Start)
		}
	}
}

// replaceSupervisor starts one that keeps the time limit and takes commands.
// A failure is tried again in a second.
func (r *runner) replaceSupervisor(e *store.Entry, a attempt) {
	commands, err := r.Channel.Supervisor(a.Key).Listen()
	if err != nil {
		return
	}
	defer commands.Close()
	limit := supervisor.Limit{Time: e.TimeLimit(), Since: e.Started(), Grace: e.Submission().Grace}
	taken := supervisor.Attempt{ID: e.ID, Submission: store.Submission{TimeLimit: limit.Time}, Start: a.Start, Store: r.Channel.Identity()}
	_ = supervisor.Beside{Job: tree.Tree{Root: a.first, Mark: a.Mark()}, Limit: limit, Attempt: &taken, Args: r.Args, Followed: followed(e)}.Start(nil, commands)
}

// findSupervisors reads every process, and so does that only now and then.
func (r *runner) findSupervisors() {
	if time.Since(r.searched) < 2*upkeepInterval {
		return
	}
	r.searched = time.Now()
	for _, p := range tree.Helpers(self.Supervisor, string(r.Channel)) {
		r.supervisors[p] = true
	}
}

func followed(e *store.Entry) *supervisor.Followed {
	command, _ := e.Command() // it only helps to tell the job's length
	return &supervisor.Followed{Results: e.Results(), Command: command.String(), Started: e.Started()}
}
