package demo

import (
	"iter"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/sampler"
)

// pastSteps fills a pane's graph, and is enough for every verdict to settle.
const pastSteps = 180

// Before yields the simulated GPUs' snapshots that would have come before one, oldest first.
// The CPU is real, so it has no readings in them.
func Before(snapshot devices.Snapshot, step time.Duration) iter.Seq[devices.Snapshot] {
	return func(yield func(devices.Snapshot) bool) {
		for ago := pastSteps; ago > 0; ago-- {
			past := snapshot
			past.Time, past.Jobs, past.HostLoad = snapshot.Time.Add(-time.Duration(ago)*step), nil, nil
			past.Devices = slices.Clone(snapshot.Devices)
			then := backend{now: func() time.Time { return past.Time }}
			for i := range past.Devices {
				if d := &past.Devices[i]; d.Device().IsCPU() {
					d.Sample = devices.Sample{Info: d.Info}
				} else {
					then.sweeps = func() bool { return len(d.Processes) > 0 }
					d.Sample = then.sample(d.Info, devices.Brief)
				}
			}
			past.Jobs = past.AllJobs()
			for i := range past.Jobs {
				then.SimulateJob(&past.Jobs[i])
			}
			if !yield(past) {
				return
			}
		}
	}
}

// Source is a source of the simulated GPUs that knows their past, so the monitor starts with full graphs.
type Source struct{ *sampler.Poller }

// Before is the function [Before], for the monitor to find.
func (Source) Before(snapshot devices.Snapshot, step time.Duration) iter.Seq[devices.Snapshot] {
	return Before(snapshot, step)
}
