package screen

import (
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/usage"
)

// LeasedTo reports whether user has a lease on d.
func LeasedTo(d *devices.Status, user string) bool {
	return slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.Kind == devices.ClaimLease && c.User == user })
}

// OwnJob returns the compute process of user's that has the most memory on d.
func OwnJob(d *devices.Status, user string) (job *devices.Process, found bool) {
	for i := range d.Processes {
		p := &d.Processes[i]
		if owner, known := p.User.Get(); known && owner == user && !p.Graphics && (job == nil || p.MemoryBytes.Or(0) > job.MemoryBytes.Or(0)) {
			job = p
		}
	}
	return job, job != nil && !IsCPU(d)
}

// Summary prints a user's devices and memory: "2 GPUs 142G".
func Summary(u *usage.UserTotal) string {
	if u.Devices == 0 {
		return "waiting"
	}
	summary := text.Count(u.Devices, "GPU")
	if memory, known := u.Memory.Get(); known {
		summary += " " + units.Size(memory)
	}
	return summary
}
