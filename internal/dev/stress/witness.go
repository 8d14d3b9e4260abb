package main

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// afterDeletion is how long a deleted record may take to be back on a machine under this load.
const afterDeletion = 3 * time.Second

// use is a grant as its job reported it. It is on record only between the job's first word and the
// moment before the job is ended, so any overlap of two uses is an overlap of two real locks.
type use struct {
	uid     int
	lease   bool
	devices []string
	share   uint64 // 0 is exclusive
}

// witness checks grants against each other, in memory, with none of devtop's files or code.
type witness struct {
	memory map[string]uint64 // by device

	mu             sync.Mutex
	current        []*use
	grants         int
	peak           int
	doubleGrants   int
	oversubscribed int
	firstViolation string

	deleted time.Time // when the lock directory last was
	// leaseOverlaps are lawful: a deleted lease keeps nobody out until its keeper has put it back.
	leaseOverlaps int
}

// begin records a use, and counts the rules that it breaks.
func (w *witness) begin(u *use) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = append(w.current, u)
	w.grants, w.peak = w.grants+1, max(w.peak, len(w.current))
	for _, device := range u.devices {
		var present []*use
		jobs, leases := map[int]uint64{}, map[int]uint64{}
		for _, other := range w.current {
			if !slices.Contains(other.devices, device) {
				continue
			}
			present = append(present, other)
			insideOwnLease := other.uid == u.uid && (other.lease || u.lease)
			if other != u && !insideOwnLease && (other.share == 0 || u.share == 0) && !w.excused(u, other) {
				w.violate(&w.doubleGrants, "%s went to %+v while %+v had it", device, *u, *other)
			}
			if other.lease {
				leases[other.uid] = max(leases[other.uid], other.share)
			} else {
				jobs[other.uid] += other.share
			}
		}
		if promised := promisedMemory(jobs, leases); promised > w.memory[device] && !w.excused(present...) {
			w.violate(&w.oversubscribed, "%s has shares of %d bytes in %d", device, promised, w.memory[device])
		}
	}
}

// excused counts an overlap apart if a deletion of the directory explains it.
func (w *witness) excused(uses ...*use) bool {
	if time.Since(w.deleted) > afterDeletion || !slices.ContainsFunc(uses, func(u *use) bool { return u.lease }) {
		return false
	}
	w.leaseOverlaps++
	return true
}

func (w *witness) noteDeletion() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deleted = time.Now()
}

func (w *witness) lastDeletion() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.deleted
}

// promisedMemory counts a user's jobs as inside that user's lease.
func promisedMemory(jobs, leases map[int]uint64) uint64 {
	var total uint64
	for _, share := range leases {
		total += share
	}
	for uid, share := range jobs {
		total += share - min(share, leases[uid])
	}
	return total
}

func (w *witness) violate(counter *int, format string, args ...any) {
	if *counter++; w.firstViolation == "" {
		w.firstViolation = fmt.Sprintf(format, args...)
	}
}

func (w *witness) end(u *use) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.current = slices.DeleteFunc(w.current, func(other *use) bool { return other == u })
}

func (w *witness) counts() (grants, violations int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.grants, w.doubleGrants + w.oversubscribed
}
