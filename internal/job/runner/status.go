package runner

import (
	"maps"

	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/launch"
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
func Ask(c channel.Channel) (Status, bool) {
	if !c.Runner().HasReader() {
		return Status{}, false
	}
	return channel.ReadNote[Status](c, statusNote), true
}

func (r *runner) writeStatus() {
	now := r.status
	now.Paused, now.Waiting, now.Claims = r.fault, r.waiters.reasons(), r.waiters.ids()
	if now.Paused != r.status.Paused || !maps.Equal(now.Waiting, r.status.Waiting) || !maps.Equal(now.Claims, r.status.Claims) {
		if channel.WriteNote(r.Channel, statusNote, now) == nil {
			r.status = now
		}
	}
}

func firstStatus() Status { return Status{Generation: generation, Allowance: launch.OwnAllowance()} }
