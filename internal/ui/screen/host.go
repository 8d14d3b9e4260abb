package screen

import (
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

// Host is one machine's newest snapshot, its past, and the cursor on its devices.
type Host struct {
	Cursor
	// Name is what the user called it, or "" for the snapshot's own name.
	Name     string
	Snapshot devices.Snapshot
	// Received is when the snapshot came, by the viewer's clock.
	Received time.Time
	// Err is why no newer one has.
	Err     error
	History *History
	// Service has the user's jobs, and is the login node's for a Slurm node. It is nil in a replay.
	Service machine.Service
	// Running is the user's jobs that ran when they were last listed.
	Running []job.Job
	// Titles has, by the id of its lock or its place in the queue, what to call each of them.
	Titles map[string]string
	// Ready says that some snapshot had no back end still starting.
	Ready  bool
	chosen bool
}

// Title returns the host's name.
func (h *Host) Title() string {
	if h.Name != "" {
		return h.Name
	}
	return h.Snapshot.Host
}

// HasData reports whether a snapshot has come.
func (h *Host) HasData() bool { return len(h.Snapshot.Devices) > 0 }

// Starting reports whether devices may yet appear.
func (h *Host) Starting() bool {
	return slices.ContainsFunc(h.Snapshot.Problems, func(p devices.Problem) bool { return p.Pending })
}

// Faults returns what the host itself says is wrong.
func (h *Host) Faults() []Phrase {
	var faults []Phrase
	for _, p := range h.Snapshot.Problems {
		if !p.Absent && !p.Pending {
			faults = append(faults, Phrase{p.Source + ": " + p.Message, Warning})
		}
	}
	return faults
}

// Show replaces the snapshot and keeps the cursor on its device.
func (h *Host) Show(snapshot devices.Snapshot, received time.Time) {
	index := h.Index
	if !h.chosen {
		index = len(snapshot.Devices) - len(Accelerators(&snapshot))
	} else if h.HasData() {
		old := &h.Snapshot.Devices[h.Index]
		// A device that has never answered is known by its ID until it does.
		for i := range snapshot.Devices {
			if d := &snapshot.Devices[i]; d.Key == old.Key {
				index = i
				break
			} else if d.ID == old.ID {
				index = i
			}
		}
	}
	h.Snapshot, h.Received, h.Err = snapshot, received, nil
	h.MoveTo(index, len(snapshot.Devices))
	h.Ready = h.Ready || !h.Starting()
	h.chosen = h.chosen || h.Ready && len(snapshot.Devices) > 1
}

// GoStale keeps the last readings on screen, but no longer lets any device pass for free.
func (h *Host) GoStale() {
	fresh := func(d devices.Status) bool { return d.Health != devices.HealthStale && d.Health != devices.HealthLost }
	if !slices.ContainsFunc(h.Snapshot.Devices, fresh) {
		return
	}
	h.Snapshot.Devices = slices.Clone(h.Snapshot.Devices)
	for i := range h.Snapshot.Devices {
		if d := &h.Snapshot.Devices[i]; fresh(*d) {
			d.Health, d.HealthNote, d.State, d.Reason, d.Free = devices.HealthStale, "", devices.StateUnwell, "", false
		}
	}
}

// StaleAfter is how long a host may be silent before its data is called stale.
func (s *State) StaleAfter() time.Duration { return 2*s.Interval + 2*time.Second }

// Trouble says why a host's data is missing or old. It is empty for a live host.
func (s *State) Trouble(h *Host) Phrase {
	age := s.Now.Sub(h.Received)
	switch {
	case !h.HasData() && h.Err != nil:
		return Phrase{"down: " + h.Err.Error(), Danger}
	case !h.HasData() && s.Remote:
		return Phrase{"connecting…", Muted}
	case !h.HasData():
		return Phrase{"starting…", Muted}
	case h.Err != nil:
		return Phrase{"stale " + units.Span(age) + ": " + h.Err.Error(), Danger}
	case s.Replay == nil && age >= s.StaleAfter():
		return Phrase{"stale " + units.Span(age) + ": no answer", Warning}
	}
	return Phrase{}
}

// Availability says how many of a host's accelerators are free, if that is known.
func (s *State) Availability(h *Host) Phrase {
	if free, total := CountFree(&h.Snapshot); total > 0 && s.Trouble(h).Text == "" {
		return FreeCount(free, total, " free")
	}
	return Phrase{}
}
