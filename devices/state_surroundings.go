package devices

import (
	"slices"
	"sync"
	"time"
)

// Jobs' trees and the host's load are read for each snapshot only where a view shows them in detail.
// The paces lie just under round intervals, so that a snapshot that comes a little early is not missed.
const (
	detailedPace = 180 * time.Millisecond
	briefPace    = overviewAge
	// Past so many processes, brief looks read the trees half as often.
	manyProcesses = 16
	crowdedPace   = 7900 * time.Millisecond
	// Rates need two readings, so the first few come sooner.
	earlySnapshots = 3
)

// surroundings reads what lies around the devices: their jobs' trees and the host's load.
type surroundings struct {
	mu        sync.Mutex
	jobs      jobReader
	host      hostReader
	snapshots int
	closed    bool
}

// jobSimulator is a simulated back end that also makes up its jobs' trees.
type jobSimulator interface{ SimulateJob(*Job) }

func (s *System) addSurroundings(snapshot *Snapshot, view View) {
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		d.TrueLoadPercent, d.TrueLoadEstimated = d.TrueLoad()
	}
	if !view.Jobs && !view.HostLoad {
		return
	}
	r := &s.surroundings
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.snapshots++; r.closed || view.Live && r.snapshots == 1 { // nothing delays a screen's first frame
		return
	}
	pace := func(shown bool) time.Duration {
		if shown || view.Detail > Brief || r.snapshots <= earlySnapshots {
			return detailedPace
		}
		return briefPace
	}
	now := time.Now()
	if view.HostLoad {
		snapshot.HostLoad = r.host.current(now, pace(len(snapshot.Devices) == 1 || slices.Contains(view.Focus, cpuID)), view.Live)
	}
	if view.Jobs && s.simulated {
		snapshot.Jobs = s.simulateJobs(snapshot)
	} else if view.Jobs {
		onDevice := slices.ContainsFunc(view.Focus, func(key string) bool { return key != cpuID })
		snapshot.Jobs = r.jobs.current(snapshot, view.Focus, now, pace(onDevice))
	}
}

func (s *System) simulateJobs(snapshot *Snapshot) []Job {
	jobs := snapshot.AllJobs()
	for _, d := range s.pool.drivers {
		if simulator, ok := d.backend.(jobSimulator); ok {
			for i := range jobs {
				simulator.SimulateJob(&jobs[i])
			}
		}
	}
	return jobs
}

func (r *surroundings) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	r.jobs.watcher.Close()
}
