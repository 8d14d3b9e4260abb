package cli

import (
	"context"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/claim/lease"
	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/usage/ledger"
	"github.com/devtop/devtop/internal/usage/meter"
	"github.com/devtop/devtop/sampler"
)

// keeperProcess does the work of the leases' keeper or of a keeper's look, if args are those of one.
func (a *app) keeperProcess(args []string) (isOne bool, err error) {
	if len(args) != 2 || args[0] != lease.StarterTitle && args[0] != lease.Title && args[0] != meter.LookTitle {
		return false, nil
	}
	locks := ledger.Locks(args[1])
	a.demo = locks.IsDemo()
	switch args[0] {
	case lease.StarterTitle:
		return true, lease.Detach(locks)
	case lease.Title:
		return true, a.leaseKeeper(locks).Run()
	}
	self.Rename(meter.LookTitle)
	ctx, cancel := context.WithTimeout(context.Background(), meter.LookTimeout)
	defer cancel()
	a.settings.NoCounters = true // they need a second sample, and may disturb a profiler
	system := a.open(devices.WithLockDir(locks.Path()))
	defer system.Close()
	snapshot, err := system.Snapshot(ctx)
	if err != nil {
		return true, err
	}
	return true, printJSON(a, snapshot)
}

func (a *app) leaseKeeper(locks *lockfile.Dir) lease.Keeper {
	return lease.Keeper{
		Locks: locks,
		Notify: func() string {
			now, _, _ := config.Load(pages.Keys())
			return now.Notify
		},
		Limits: func() limits.Limits {
			now, err := limits.Load(a.places().system)
			if err != nil { // every command names a broken file; a guess must not end a lease
				return limits.Limits{}
			}
			return now
		},
	}
}

// keepLeases starts the keeper of the user's leases, if there are some and it does not run.
func (a *app) keepLeases() {
	if locks := ledger.Locks(a.places().locks); lease.Has(locks) {
		_ = lease.Start(locks) // no lease depends on it, and the next command tries again
	}
}

// performer carries out the monitor's actions on this machine.
func (a *app) performer(system *devices.System) action.Performer {
	return keptPerformer{action.Local(system), a}
}

type keptPerformer struct {
	action.Performer
	app *app
}

func (p keptPerformer) Perform(ctx context.Context, a action.Action) (string, error) {
	defer p.app.keepLeases()
	return p.Performer.Perform(ctx, a)
}

// watched is a source whose snapshots also go into the ledger.
type watched struct {
	*sampler.Poller
	watcher *meter.Watcher
}

func (a *app) watched(poller *sampler.Poller) watched { return watched{poller, a.watcher()} }

func (a *app) watcher() *meter.Watcher { return meter.Watch(lockfile.At(a.places().locks)) }

func (w watched) Next(ctx context.Context) (devices.Snapshot, error) {
	snapshot, err := w.Poller.Next(ctx)
	if err == nil {
		w.watcher.Observe(&snapshot)
	}
	return snapshot, err
}

func (w watched) Close() error {
	defer w.watcher.Close()
	return w.Poller.Close()
}

// unscrapedInterval is how long serve goes without a look if nobody scrapes it.
const unscrapedInterval = 30 * time.Second

// watchBetweenScrapes keeps the ledger going until ctx ends.
func watchBetweenScrapes(ctx context.Context, watcher *meter.Watcher, system *devices.System) {
	for clock.Sleep(ctx, max(time.Until(watcher.Last().Add(unscrapedInterval)), time.Second)) == nil {
		if time.Since(watcher.Last()).Abs() < unscrapedInterval {
			continue
		}
		if snapshot, err := system.Look(ctx, devices.View{Live: true, Fresh: true}); err == nil {
			watcher.Observe(&snapshot)
		}
	}
}
