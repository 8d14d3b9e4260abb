package runner

import (
	"reflect"

	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/tree"
)

const (
	statusNote = "status"
	// generation rises whenever the journal gains something that an earlier runner would get wrong.
	generation = 1
)

// Status is what the runner says about the jobs that have not started.
type Status struct {
	// Generation tells which records the runner can follow.
	Generation int `json:"generation"`
	// Allowance is what its jobs can be given. Process is zero until it has started.
	Allowance launch.Allowance `json:"allowance"`
	Process   tree.Process     `json:"process"`
	// Paused is the fault that keeps all jobs from starting, such as a full disk.
	Paused string `json:"paused,omitempty"`
	// Waiting says, by id, what is in the way of the jobs that are next.
	Waiting map[int]string `json:"waiting,omitempty"`
	// Claims has the ids of their places in the machine's queue.
	Claims map[int]string `json:"claims,omitempty"`
}

// Ask returns the runner's status, or false if there is no runner.
func Ask(c store.Channel) (Status, bool) {
	if !c.Runner().HasReader() {
		return Status{}, false
	}
	return store.ReadNote[Status](c, statusNote), true
}

func (r *runner) writeStatus() {
	now := r.status
	now.Waiting, now.Claims = map[int]string{}, map[int]string{}
	for _, w := range r.waiters.list {
		if p := w.latest(); p.reason != "" {
			now.Waiting[w.entry.ID], now.Claims[w.entry.ID] = p.reason, p.id
		}
	}
	if now.Paused = r.fault; !reflect.DeepEqual(now, r.status) && store.WriteNote(r.Channel, statusNote, now) == nil {
		r.status = now
	}
}

func firstStatus() Status { return Status{Generation: generation, Allowance: launch.OwnAllowance()} }
