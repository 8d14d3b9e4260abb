package devices

import (
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/procgroup"
)

const maxListedWorkers = 64

// jobReader makes a snapshot's jobs, with their trees.
type jobReader struct {
	watcher       procgroup.Watcher
	latest        []Job
	ranks         uint64 // a digest of the ranks in latest
	processes     int    // in latest
	read, scanned time.Time
}

// current reads the trees again when pace has passed or the ranks have changed, and searches for new
// workers at a slower pace still.
func (r *jobReader) current(s *Snapshot, focus []string, now time.Time, pace time.Duration) []Job {
	if pace == briefPace && r.processes > manyProcesses {
		pace = crowdedPace
	}
	digest := rankDigest(s, focus)
	changed := digest != r.ranks
	if !changed && now.Sub(r.read) < pace {
		return r.latest
	}
	members, ranks := s.members()
	if len(members) > 0 && (changed || now.Sub(r.scanned) >= min(max(2*pace, time.Second), crowdedPace)) {
		r.watcher.Scan()
		r.scanned = now
	}
	holders := map[string]int{}
	var focused []string
	for i := range s.Devices {
		for _, c := range s.Devices[i].Locks {
			holders[c.ID] = c.PID
		}
		if slices.Contains(focus, s.Devices[i].Key) {
			focused = append(focused, s.Devices[i].ID)
		}
	}
	r.latest = nil
	r.processes = 0
	r.ranks = digest
	r.read = now
	for _, tree := range r.watcher.Read(members, holders, now) {
		job := newJob(tree.Members, ranks)
		job.addTree(&tree, slices.ContainsFunc(job.Devices, func(id string) bool { return slices.Contains(focused, id) }))
		r.latest, r.processes = append(r.latest, job), r.processes+job.Tree.Processes
	}
	return r.latest
}

// rankDigest changes when a process comes to a device or a hold or leaves it, or a device with one is focused.
func rankDigest(s *Snapshot, focus []string) (digest uint64) {
	for i := range s.Devices {
		d := &s.Devices[i]
		for j := 0; d.ID != cpuID && j < len(d.Processes); j++ {
			digest = digest*31 + uint64(d.Processes[j].PID)<<8 + uint64(i+len(d.Processes[j].Hold))
			if j == 0 && slices.Contains(focus, d.Key) {
				digest++
			}
		}
	}
	return digest
}

// addTree replaces what the ranks' own processes gave. A rank that /proc hides stays as it is.
func (job *Job) addTree(tree *procgroup.Tree, listWorkers bool) {
	byPID := make(map[int]*Rank, len(job.Ranks))
	for i := range job.Ranks {
		byPID[job.Ranks[i].PID] = &job.Ranks[i]
	}
	for i := range tree.Processes {
		p := &tree.Processes[i]
		own, rank := treeOf(p), byPID[p.Rank]
		switch {
		case rank == nil:
			if job.Tree.add(own); i == 0 {
				job.PID = p.PID
				job.Command = text.Clip(p.Command, maxJobCommandBytes)
				job.Started = p.Started.UTC()
			}
		case p.PID == p.Rank:
			rank.Tree, rank.CPUAffinity = own, p.Affinity
		default:
			rank.addWorker(p, own, listWorkers)
		}
	}
	for _, rank := range job.Ranks {
		job.Tree.add(rank.Tree)
	}
	job.Tree.Partial = job.Tree.Partial || tree.Cut
	job.CPUQuota, job.MemoryLimitBytes = KnownIf(tree.Cores, tree.Cores > 0), tree.MemoryLimit
}

func (r *Rank) addWorker(p *procgroup.Process, own ProcessTree, list bool) {
	r.Tree.add(own)
	if p.Active {
		r.ActiveWorkers++
	}
	if p.Busy {
		r.BusyWorkers++
	}
	if list && len(r.Workers) < maxListedWorkers {
		r.Workers = append(r.Workers, Worker{p.PID, p.Program(), own})
	}
}

func treeOf(p *procgroup.Process) ProcessTree {
	tree := ProcessTree{
		Processes: 1, CPUPercent: KnownIf(roundToTenth(p.CPUPercent), p.HasCPU), MemoryBytes: Known(p.Private),
		ReadBytesPerSecond: KnownIf(math.Round(p.ReadRate), p.HasReadRate), BlockedPercent: KnownIf(0.0, p.State != 0), Partial: p.ReadsHidden,
	}
	if p.Blocked {
		tree.BlockedPercent = Known(100.0)
	}
	return tree
}
