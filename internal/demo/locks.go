package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

// firstUID is far above those of real users.
const firstUID = 2_000_000_000

// SimulateLocks gives each busy GPU a lock, and queues two requests. Those name busy GPUs, so they
// keep none of the free ones from the user.
func (b backend) SimulateLocks() []lockfile.Entry {
	now := b.now()
	hour := now.Truncate(time.Hour)
	var entries []lockfile.Entry
	add := func(user string, since time.Time, record lockfile.Record, gpus ...int) *lockfile.Entry {
		record.V, record.ID, record.Since = lockfile.Version, strings.Repeat(fmt.Sprintf("%02x", 0xd0+len(entries)), 16), since.UnixNano()
		for _, gpu := range gpus {
			record.Devices, record.Names = append(record.Devices, gpuKey(gpu)), append(record.Names, gpuID(gpu))
		}
		uid := firstUID + int(user[len(user)-1])
		entries = append(entries, lockfile.Entry{Record: record, UID: uid, SimulatedUser: user, Granted: record.Kind != lockfile.Wait})
		return &entries[len(entries)-1]
	}
	leaking, first, notebook := ranks[0], ranks[1], ranks[3]
	add(leaking.user, leaking.started(now), lockfile.Record{Kind: lockfile.Hold, PID: leaking.process(now).PID, Command: "python"}, 0)
	add(first.user, first.started(now), lockfile.Record{Kind: lockfile.Hold, PID: launcher, Command: "torchrun"}, 4, 5)
	add(notebook.user, notebook.started(now), lockfile.Record{Kind: lockfile.Lease, Note: "notebook"}, 7).Until = hour.Add(7 * time.Hour)
	add("userd", hour.Add(-12*time.Minute), lockfile.Record{Kind: lockfile.Wait, Count: 2, Named: true, Command: "torchrun", Note: "needs NVLink"}, 4, 5)
	add("usere", hour.Add(-4*time.Minute), lockfile.Record{Kind: lockfile.Wait, Count: 1, Named: true, Command: "python"}, 7)
	for _, gpu := range sweepGPUs {
		for _, r := range b.ranksOn(gpu) {
			add(r.user, r.since, lockfile.Record{Kind: lockfile.Hold, PID: r.pid, Command: "python"}, gpu)
		}
	}
	return entries
}
