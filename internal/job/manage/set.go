package manage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Set changes all of the jobs or none, and returns the ids of those that it has changed. A name or a
// range stands for those of its jobs that have not ended.
func (j *Jobs) Set(ctx context.Context, named []string, changes job.Changes) (ids []int, err error) {
	change := store.Change{MaxParallel: changes.MaxParallel, TimeLimit: changes.TimeLimit, Count: changes.Count}
	if changes.Share > 0 || changes.Whole {
		change.Share = &changes.Share
	}
	if change.MaxParallel > 0 {
		change.Group = int(time.Now().UnixMicro()) // like no other group, and no job's id
	}
	err = j.change(func(w *store.Writer, index *store.Index) error {
		picked, err := changeable(index, named, changes.NewCode)
		if len(picked) == 0 {
			return err
		}
		if err := j.checkChange(ctx, index, picked, change); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
		var lines store.Lines
		if changes.NewCode {
			if ids, err = j.newCode(ctx, w, index, picked, &lines); err != nil {
				return err
			}
		}
		if change != (store.Change{}) {
			for _, e := range picked {
				lines.Set(e.ID, change)
			}
			ids = store.IDs(picked)
		}
		if j.slurm != nil && change.MaxParallel > 0 {
			if err := j.slurm.Throttle(ctx, index, picked, change.MaxParallel); err != nil {
				return err
			}
		}
		return w.Append(lines)
	})
	return ids, err
}

// changeable returns the named jobs that have not ended. One that is named by its own id must be able to take the change.
func changeable(index *store.Index, named []string, newCode bool) ([]*store.Entry, error) {
	picked, err := index.Select(named)
	if len(picked) == 0 {
		return nil, err
	}
	selectors, _ := job.ParseSelectors(named)
	var errs []error
	for _, s := range selectors {
		if e := index.Find(s.First); s.IsID() && e != nil && (hasEnded(e) || newCode && !e.State.Waits()) {
			errs = append(errs, notNow(e, "change"))
		}
	}
	last := picked[len(picked)-1]
	if picked = slices.DeleteFunc(picked, hasEnded); len(picked) == 0 && errs == nil {
		return nil, notNow(last, "change")
	} else if errs != nil {
		return nil, errors.Join(errs...)
	}
	return picked, nil
}

func (j *Jobs) checkChange(ctx context.Context, index *store.Index, picked []*store.Entry, c store.Change) error {
	otherDevices := c.Count > 0 || c.Share != nil
	if !otherDevices && c.TimeLimit == 0 {
		return nil
	} else if j.slurm != nil {
		return job.Invalidf("Slurm has the requests of %s: use devtop cancel, and then devtop retry with the change", idWords(picked))
	}
	var running, waiting []*store.Entry
	batches := map[*store.Batch][]*store.Entry{}
	for _, e := range picked {
		if batches[e.Batch] = append(batches[e.Batch], e); e.State == job.Running {
			running = append(running, e)
		} else {
			waiting = append(waiting, e)
		}
	}
	if otherDevices && running != nil {
		remedy := "cancel it, and use devtop retry with the change"
		if waiting != nil {
			remedy = "for the others, use devtop set " + units.Ranges(store.IDs(waiting))
		}
		return fmt.Errorf("a running job takes only --time, and %s running; %s", idWords(running)+isOrAre(running), remedy)
	}
	var served []store.Want
	for _, e := range picked {
		s, err := index.Submission(e.Batch)
		if err != nil {
			return err
		}
		changed := c.Apply(*s)
		if slices.ContainsFunc(served, changed.Want.Equal) {
			continue
		} else if served = append(served, changed.Want); s.Want.CPU && otherDevices {
			return job.Invalidf("%s for the CPU, so -n and --share mean nothing", idWords(batches[e.Batch])+isOrAre(batches[e.Batch]))
		}
		if _, err := j.check(ctx, Order{Submission: changed}); err != nil {
			return fmt.Errorf("%s: %w", idWords(batches[e.Batch]), err)
		}
	}
	return j.checkNewLimit(ctx, index, running, c.TimeLimit)
}

// checkNewLimit refuses a time limit that running jobs cannot follow, have passed, or would carry into a booking.
func (j *Jobs) checkNewLimit(ctx context.Context, index *store.Index, running []*store.Entry, limit time.Duration) error {
	var errs []error
	snapshots := map[store.Raw]devices.Snapshot{}
	for _, e := range running {
		s, _ := index.Submission(e.Batch)
		start, _ := index.Start(e)
		if ran := time.Since(e.Started()); !start.Rereads {
			errs = append(errs, fmt.Errorf("job %d was started by an older devtop, and keeps its limit; see devtop jobs %[1]d", e.ID))
		} else if ran >= limit {
			errs = append(errs, fmt.Errorf("job %d has run for %s, and --time counts from its start; to end it, use devtop cancel %[1]d", e.ID, units.Span(ran)))
		}
		if s.Want.CPU || s.TimeLimit == 0 || limit <= s.TimeLimit {
			continue
		}
		snapshot, seen := snapshots[s.Want.Locks]
		if !seen {
			system := j.setting.Open(s.Want.Options()...)
			snapshot, _ = system.Look(ctx, devices.View{}) // the check of the request has reported a fault
			snapshots[s.Want.Locks], _ = snapshot, system.Close()
		}
		for _, b := range snapshot.Bookings {
			onItsDevices := slices.ContainsFunc(b.Devices, func(id string) bool { return slices.Contains(start.Devices, id) })
			if b.User != snapshot.User && onItsDevices && b.Since.Before(e.Started().Add(limit)) {
				errs = append(errs, fmt.Errorf("job %d would run into the booking of %s at %s; see devtop queue", e.ID, b.User, units.Clock(b.Since, time.Now())))
			}
		}
	}
	return errors.Join(errs...)
}

// idWords returns "job 3" or "jobs 3-7".
func idWords(entries []*store.Entry) string {
	if len(entries) == 1 {
		return fmt.Sprint("job ", entries[0].ID)
	}
	return "jobs " + text.Clip(units.Ranges(store.IDs(entries)), 200)
}

func isOrAre(entries []*store.Entry) string {
	if len(entries) == 1 {
		return " is"
	}
	return " are"
}
