package supervisor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/usage/meter"
)

const (
	// A submitted job that ends sooner than this costs no opening of the driver.
	firstReading = 1100 * time.Millisecond
	// The pause between its readings is a tenth of its age, within these limits.
	shortestPause, longestPause = 250 * time.Millisecond, 3 * time.Second
	lastReadingTimeout          = 2 * time.Second
)

// readings follows what a job's devices do.
type readings struct {
	// read returns a snapshot, or nil. pause returns the time until the next, for a job of that age.
	read  func(context.Context) *devices.Snapshot
	pause func(age time.Duration) time.Duration
	// meter writes the ledger. It is nil for a job with no hold of its own.
	meter *meter.Meter

	mu     sync.Mutex
	cancel context.CancelFunc
	count  int
}

// closeReadings suit a submitted job, whose record sums them up.
func closeReadings(system *devices.System) *readings {
	return &readings{
		read: func(ctx context.Context) *devices.Snapshot {
			snapshot, err := system.Look(ctx, devices.View{Detail: devices.Full, Jobs: true})
			if err != nil {
				return nil
			}
			return &snapshot
		},
		pause: func(age time.Duration) time.Duration {
			return max(firstReading-age, min(max(age/10, shortestPause), longestPause))
		},
	}
}

// rareReadings serve only the ledger, and leave the driver closed between them.
func rareReadings(locks *lockfile.Dir) *readings {
	return &readings{read: func(context.Context) *devices.Snapshot { return <-meter.Look(locks) }, pause: meter.Pause}
}

// start gives each snapshot to the observers, one at a time, and none after stop. The hold may be nil.
func (r *readings) start(locks *lockfile.Dir, hold *lockfile.Handle, observers ...func(*devices.Snapshot)) *readings {
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	if hold != nil {
		r.meter = meter.New(locks, hold.Record)
		observers = append(observers, r.meter.Observe)
	}
	go func() {
		for began := time.Now(); clock.Sleep(ctx, r.pause(time.Since(began))) == nil; {
			snapshot := r.read(ctx)
			r.mu.Lock()
			if snapshot != nil && ctx.Err() == nil {
				r.count++
				for _, observe := range observers {
					observe(snapshot)
				}
			}
			r.mu.Unlock()
		}
	}()
	return r
}

func (r *readings) stop(ended time.Time) {
	if r == nil {
		return
	}
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.meter != nil {
		r.meter.Close(ended)
	}
}

// fault reads once more, and says what is wrong with one of the devices, or "".
func (r *readings) fault(ids []string) string {
	if r == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastReadingTimeout)
	defer cancel()
	for _, d := range cmp.Or(r.read(ctx), &devices.Snapshot{}).Devices { // no answer is no evidence
		// A device that only slows itself down ends no job.
		broken := d.Health == devices.HealthLost || d.Health == devices.HealthDegraded && d.HealthNote != d.Slowdown
		if broken && slices.Contains(ids, d.ID) { // a lost device may no longer tell its key
			return d.ID + ": " + cmp.Or(d.HealthNote, string(d.Health))
		}
	}
	return ""
}
