package demo

import (
	"math/rand/v2"
	"time"

	"github.com/devtop/devtop/internal/usage/ledger"
)

// habits says how each simulated user works: userc leases cards and leaves them idle, and usere takes no lock.
var habits = []struct {
	user       string
	kind       ledger.Kind
	gpus       []int
	hours      float64 // on a full day
	busy, wait float64
}{
	{"usera", ledger.Hold, []int{0, 1}, 20, 0.95, 0.01},
	{"userb", ledger.Hold, []int{4, 5, 6}, 18, 0.6, 0.04},
	{"userc", ledger.Lease, []int{7, 3}, 23, 0.1, 0},
	{"userd", ledger.Hold, []int{2}, 12, 0.9, 0.3},
	{"usere", ledger.Unlocked, []int{6}, 4, 0.8, 0},
}

// Usage makes up the ledger of the last 90 days. A day always has the same entries.
func Usage(now time.Time) (entries []ledger.Entry) {
	const day, idleWatts, busyWatts = 24 * time.Hour, 70, 620
	for start := now.Truncate(day).Add(-90 * day); start.Before(now); start = start.Add(day) {
		random := rand.New(rand.NewPCG(uint64(start.Unix()), 0))
		for _, h := range habits {
			length := time.Duration(h.hours * (0.4 + 0.6*random.Float64()) * float64(time.Hour))
			e := ledger.Entry{Kind: h.kind, User: h.user, Start: start, Part: 1, Waited: time.Duration(h.wait * float64(length)), Busy: h.busy}
			if h.kind == ledger.Unlocked {
				e.Start = start.Add(19 * time.Hour)
			}
			if e.Watts = idleWatts + h.busy*(busyWatts-idleWatts); h.kind == ledger.Lease && random.IntN(5) == 0 {
				e.Busy, e.Watts = ledger.Unknown, ledger.Unknown
			}
			if e.End = e.Start.Add(length); e.End.After(now) {
				e.End = now
			}
			for _, gpu := range h.gpus {
				e.Device, e.Key = gpuID(gpu), gpuKey(gpu)
				entries = append(entries, e)
			}
		}
	}
	return entries
}
