package local

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/usage/meter"
)

// A process must be idle in this many looks, so that a pause between two steps does not count.
const idleLooks, idleLookPause = 3, 500 * time.Millisecond

// Idle implements [machine.Service]. The largest come first.
func (m *Machine) Idle(ctx context.Context) ([]machine.Idleness, error) {
	began, seen := time.Now(), map[string]int{}
	samples := m.Locks().LastSamples()
	for look := 1; ; look++ {
		s, err := machine.First(m.Snapshots(ctx, devices.View{Detail: devices.Full}))
		if err != nil {
			return nil, err
		}
		found := []machine.IdleProcess{}
		for i := range s.Devices {
			d := &s.Devices[i]
			for j := range d.Processes {
				p := &d.Processes[j]
				key := meter.ProcessKey(d, p)
				if meter.Idle(d, p) {
					seen[key]++
				}
				if seen[key] < look {
					continue
				}
				since := meter.IdleSince(samples, key)
				if since.IsZero() && d.IdleSince.Before(began.Add(-time.Second)) && d.IdleSince.After(p.Started) { // a keeper saw the whole device idle
					since = d.IdleSince
				}
				found = append(found, machine.IdleProcess{
					PID: p.PID, User: p.User, Command: p.Command, Device: d.ID, MemoryBytes: p.MemoryBytes,
					Since: devices.KnownIf(since, !since.IsZero()), Waiting: d.Waiting,
				})
			}
		}
		if look == idleLooks || len(found) == 0 {
			m.warnOfProblems(s)
			slices.SortStableFunc(found, func(a, b machine.IdleProcess) int { return cmp.Compare(b.MemoryBytes.Or(0), a.MemoryBytes.Or(0)) })
			return []machine.Idleness{{Version: devices.SnapshotVersion, Host: s.Host, Time: s.Time, Simulated: s.Simulated, Idle: found}}, nil
		}
		if err := clock.Sleep(ctx, idleLookPause); err != nil {
			return nil, err
		}
	}
}

func (m *Machine) warnOfProblems(s devices.Snapshot) {
	for _, problem := range s.Problems {
		if !problem.Absent {
			m.Warn(problem.Source + ": " + problem.Message)
		}
	}
}
