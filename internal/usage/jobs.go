package usage

import (
	"slices"

	"github.com/devtop/devtop/devices"
)

// mainJob returns the job that holds the most memory on d, or nil.
func mainJob(d *devices.Sample, jobs []devices.Job, owns func(devices.Process) bool) *devices.Job {
	var largest *devices.Process
	for i := range d.Processes {
		p := &d.Processes[i]
		if !p.Graphics && (owns == nil || owns(*p)) && (largest == nil || p.MemoryBytes.Or(0) > largest.MemoryBytes.Or(0)) {
			largest = p
		}
	}
	for i := 0; largest != nil && i < len(jobs); i++ {
		if slices.ContainsFunc(jobs[i].Ranks, func(r devices.Rank) bool { return r.PID == largest.PID }) {
			return &jobs[i]
		}
	}
	return nil
}
