package parent

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/meter"
)

const (
	// A job that ends sooner than this costs no opening of the driver.
	firstLook = 1100 * time.Millisecond
	// The pause between looks is a tenth of the job's age, within these limits.
	shortestPause, longestPause = 250 * time.Millisecond, 3 * time.Second
	lastLookTimeout             = 2 * time.Second
)

// watcher sums up what a job's devices do while it runs.
type watcher struct {
	keys, ids []string
	system    *devices.System // nil for a job on the CPU
	cancel    context.CancelFunc

	mu     sync.Mutex
	window usage.Window
	looks  int
	meter  *meter.Meter // nil without a hold
}

func (a Attempt) watch(m Means) *watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &watcher{keys: a.Keys, ids: a.Start.Devices, cancel: cancel}
	if m.Hold != nil {
		w.meter = meter.New(lockfile.At(string(a.Submission.Want.Locks)), m.Hold.Record)
	}
	if a.Submission.Want.CPU {
		return w
	}
	if a.Submission.Want.Share > 0 {
		w.window.Owns = func(p devices.Process) bool { return procinfo.StartedWith(p.PID, a.Start.Mark()) }
	}
	w.system = m.Open(a.Submission.Want.Options()...) // never closed: the process ends soon after the job
	go func() {
		began := time.Now()
		for pause := firstLook; clock.Sleep(ctx, pause) == nil; pause = min(max(time.Since(began)/10, shortestPause), longestPause) {
			snapshot, err := w.system.Look(ctx, devices.View{Detail: devices.Full, Jobs: true})
			w.mu.Lock()
			if err == nil && ctx.Err() == nil {
				w.window.Add(&snapshot)
				w.looks++
				if w.meter != nil {
					w.meter.Observe(&snapshot)
				}
			}
			w.mu.Unlock()
		}
	}()
	return w
}

// stop completes the ledger. It returns the summary, or nil if the devices were never read.
func (w *watcher) stop(ended time.Time) *usage.Summary {
	w.cancel()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.meter != nil {
		w.meter.Close(ended)
	}
	if w.looks == 0 {
		return nil
	}
	return new(w.window.Summary(w.keys...))
}

// fault looks once more, and says what is wrong with one of the devices, or "".
func (w *watcher) fault() string {
	if w.system == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastLookTimeout)
	defer cancel()
	snapshot, _ := w.system.Look(ctx, devices.View{}) // no answer is no evidence
	for _, d := range snapshot.Devices {
		// A device that only slows itself down ends no job.
		broken := d.Health == devices.HealthLost || d.Health == devices.HealthDegraded && d.HealthNote != d.Slowdown
		if broken && slices.Contains(w.ids, d.ID) { // a lost device may no longer tell its key
			return d.ID + ": " + cmp.Or(d.HealthNote, string(d.Health))
		}
	}
	return ""
}
