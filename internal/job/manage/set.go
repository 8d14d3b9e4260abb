package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
)

// Set changes all of the jobs or none, and returns the ids of those that it has changed. A name or a
// range stands for those of its jobs that have not ended.
func (j *Jobs) Set(ctx context.Context, named []string, c job.Changes) (ids []int, err error) {
	if c.MaxParallel > 0 {
		c.Group = int(time.Now().UnixMicro()) // like no other group, and no job's id
	}
	// The driver and the project's files may be slow, so they are read before the lock is taken.
	var recoded []*Order
	err = j.read(named, func(picked []*store.Entry) (err error) {
		if picked, err = j.changeable(named, picked, c); err != nil {
			return err
		}
		if err := j.checkRequests(ctx, picked, c); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		if c.NewCode {
			recoded, err = j.findNewCode(ctx, picked)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	err = j.change(named, func(w *store.Writer, picked []*store.Entry) (err error) {
		if picked, err = j.changeable(named, picked, c); err != nil { // one may have started meanwhile
			return err
		}
		var lines store.Lines
		if ids, err = j.saveNewCode(w, recoded, &lines); err != nil {
			return err
		}
		if c.NewCode = false; c != (job.Changes{}) {
			for _, e := range picked {
				lines.Set(e.ID, c)
			}
			ids = store.IDs(picked)
		}
		if j.slurm != nil && c.MaxParallel > 0 {
			if err := j.slurm.Throttle(ctx, picked, c.MaxParallel); err != nil {
				return err
			}
		}
		return w.Append(lines)
	})
	return ids, err
}

func changesDevices(c job.Changes) bool { return c.Count > 0 || c.Share > 0 || c.Whole }

// changeable returns the picked jobs that have not ended, if their states allow the change.
// One that is named by its own id must be able to take it.
func (j *Jobs) changeable(named []string, picked []*store.Entry, c job.Changes) ([]*store.Entry, error) {
	selectors, _ := job.ParseSelectors(named)
	var errs []error
	for _, s := range selectors {
		if e := j.index.Find(s.First); s.IsID() && e != nil && (e.State.Ended() || c.NewCode && !e.State.Waits()) {
			errs = append(errs, notNow(e, "change"))
		}
	}
	left, running := unfinished(picked), store.Only(picked, job.Running)
	switch {
	case errs != nil || len(picked) == 0:
		return nil, errors.Join(errs...)
	case len(left) == 0:
		return nil, notNow(picked[len(picked)-1], "change")
	case j.slurm != nil && (changesDevices(c) || c.TimeLimit > 0):
		return nil, job.Invalidf("nothing was changed: Slurm has the requests of %s: use devtop cancel, and then devtop retry with the change", job.Named(store.IDs(left)))
	case changesDevices(c) && len(running) > 0:
		remedy := "cancel it, and use devtop retry with the change"
		if len(running) < len(left) {
			remedy = "for the others, use devtop set " + units.Ranges(store.IDs(waiting(left)))
		}
		return nil, fmt.Errorf("nothing was changed: a running job takes only --time, and %s running; %s", namedAre(running), remedy)
	case c.NewCode && len(running) == len(left):
		return nil, notNow(left[0], "give new code to")
	}
	return left, nil
}

// namedAre returns "job 3 is" or "jobs 3-7 are".
func namedAre(entries []*store.Entry) string {
	if len(entries) == 1 {
		return job.Named(store.IDs(entries)) + " is"
	}
	return job.Named(store.IDs(entries)) + " are"
}

// checkRequests refuses devices that the machine could never give, and a time limit that running jobs
// cannot follow, have passed, or would carry into a booking.
func (j *Jobs) checkRequests(ctx context.Context, picked []*store.Entry, c job.Changes) error {
	if !changesDevices(c) && c.TimeLimit == 0 {
		return nil
	}
	systems := runner.Systems{Open: j.host.Open}
	defer systems.Close()
	var served []store.Want
	for _, e := range picked {
		s, err := e.Batch.Submission()
		if err != nil {
			return err
		}
		changed := s.With(c)
		if slices.ContainsFunc(served, changed.Want.Equal) {
			continue
		}
		alike := store.Where(picked, func(other *store.Entry) bool { return other.Batch == e.Batch })
		if served = append(served, changed.Want); s.Want.CPU && changesDevices(c) {
			return job.Invalidf("%s for the CPU, so -n and --share mean nothing", namedAre(alike))
		} else if _, err := j.check(ctx, &systems, &Order{Submission: changed}); err != nil {
			return fmt.Errorf("%s: %w", job.Named(store.IDs(alike)), err)
		}
	}
	var errs []error
	snapshots := map[store.Raw]devices.Snapshot{}
	for _, e := range store.Only(picked, job.Running) {
		s := e.Submission()
		start, _ := e.Start()
		if ran := time.Since(e.Started()); !start.Rereads {
			errs = append(errs, fmt.Errorf("job %d was started by an older devtop, and keeps its limit; see devtop jobs %[1]d", e.ID))
		} else if ran >= c.TimeLimit {
			errs = append(errs, fmt.Errorf("job %d has run for %s, and --time counts from its start; to end it, use devtop cancel %[1]d", e.ID, units.Span(ran)))
		}
		if s.Want.CPU || s.TimeLimit == 0 || c.TimeLimit <= s.TimeLimit {
			continue
		}
		if _, seen := snapshots[s.Want.Locks]; !seen {
			snapshots[s.Want.Locks], _ = systems.For(s.Want).Look(ctx, devices.View{}) // the check of the request has reported a fault
		}
		for _, b := range snapshots[s.Want.Locks].Bookings {
			onItsDevices := slices.ContainsFunc(b.Devices, func(id string) bool { return slices.Contains(start.Devices, id) })
			if b.User != snapshots[s.Want.Locks].User && onItsDevices && b.Since.Before(e.Started().Add(c.TimeLimit)) {
				errs = append(errs, fmt.Errorf("job %d would run into the booking of %s at %s; see devtop queue", e.ID, b.User, units.Clock(b.Since, time.Now())))
			}
		}
	}
	return errors.Join(errs...)
}

// findNewCode returns orders with today's code for the queued jobs that have saved code.
func (j *Jobs) findNewCode(ctx context.Context, picked []*store.Entry) ([]*Order, error) {
	orders, err := j.ordersOf(waiting(picked), false)
	if err != nil || len(orders) == 0 {
		return nil, err
	} else if !slices.ContainsFunc(orders, func(o *Order) bool { return !o.Live }) {
		return nil, noCode(orders[0].from[0])
	}
	return orders, j.findCode(ctx, orders...)
}

// saveNewCode adds the lines that give that code to those of the jobs that are still queued, and returns their ids.
func (j *Jobs) saveNewCode(w *store.Writer, orders []*Order, lines *store.Lines) (ids []int, err error) {
	for _, o := range orders {
		if err := o.saveCode(); err != nil {
			return nil, err
		}
		for _, id := range o.from {
			if e := j.index.Find(id); e != nil && e.State.Waits() && !o.Live {
				lines.NewCode(id, *o.Code)
				ids = append(ids, id)
			}
		}
	}
	if j.slurm != nil && ids != nil {
		err = w.NoteNewCode()
	}
	return ids, err
}
