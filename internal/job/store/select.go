package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
)

// forgetAfter is how long a submission that has ended stays part of its name, unless a wait has reported it.
const forgetAfter = 10 * time.Minute

// Select returns the jobs that people named, or all if they named none, in the order of ids.
// Each name must match some job. The caller must not change the list.
func (ix *Index) Select(typed []string) ([]*Entry, error) {
	selectors, err := job.ParseSelectors(typed)
	if err != nil {
		return nil, err
	} else if len(typed) == 0 {
		return ix.Entries, nil
	}
	var selected []*Entry
	for _, s := range selectors {
		var found []*Entry
		if s.Name == "" {
			found = ix.Range(s.First, s.Last)
		} else {
			found = Current(Where(ix.Entries, func(e *Entry) bool {
				return strings.EqualFold(e.Submission().Name, s.Name) || strings.EqualFold(e.name(), s.Name)
			}))
		}
		if len(found) == 0 {
			return nil, ix.missing(s)
		}
		selected = append(selected, found...)
	}
	return Ordered(selected), nil
}

// Where returns a new list of the entries for which keep is true.
func Where(entries []*Entry, keep func(*Entry) bool) []*Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return !keep(e) })
}

// Only returns a new list of the entries that are in one of the states.
func Only(entries []*Entry, states ...job.State) []*Entry {
	return Where(entries, func(e *Entry) bool { return slices.Contains(states, e.State) })
}

// Current leaves out of entries, which are in the order of their ids, the submissions that were over
// when the latest was made. So a loop of submits is one sweep, and last week's is no part of it.
func Current(entries []*Entry) []*Entry {
	var latest *Batch
	for _, e := range slices.Backward(entries) {
		if latest = e.Batch; !latest.isRetry {
			break
		}
	}
	over := map[*Batch]bool{}
	return Where(entries, func(e *Entry) bool {
		if _, known := over[e.Batch]; !known {
			over[e.Batch] = e.Batch.First < latest.First && !latest.isRetry && e.sweepWasOver(latest.Submitted)
		}
		return !over[e.Batch]
	})
}

func (e *Entry) sweepWasOver(at time.Time) bool {
	if e.Batch.reported != 0 && e.Batch.reported <= at.UnixMicro() {
		return true
	}
	return !slices.ContainsFunc(e.Sweep(), func(e *Entry) bool { return !e.State.Ended() || at.Sub(e.Ended()) < forgetAfter })
}

// Reported returns the lines which say that a wait has told of the jobs with these ids, which are in order.
// They are for the submissions that it has told of in full, by their own ends or by those of their retries.
func (ix *Index) Reported(told []int) (lines Lines) {
	untold := func(e *Entry) bool {
		_, found := slices.BinarySearch(told, e.Latest().ID)
		return !found || !e.Latest().State.Ended()
	}
	for i, e := range ix.Entries {
		isFirst := i == 0 || ix.Entries[i-1].Batch.First != e.Batch.First
		if isFirst && e.Batch.reported == 0 && !slices.ContainsFunc(e.Sweep(), untold) {
			lines.note(kindReported, e.ID, 0)
		}
	}
	return lines
}

// Ordered sorts entries by id, and drops repeats.
func Ordered(entries []*Entry) []*Entry {
	slices.SortFunc(entries, ByID)
	return slices.Compact(entries)
}

// ByID compares entries by their ids.
func ByID(x, y *Entry) int { return cmp.Compare(x.ID, y.ID) }

// ByEnd compares ended entries by when they ended. Those that ran count as an hour later,
// so that cancelling a long queue does not hide them.
func ByEnd(x, y *Entry) int {
	const hour = int64(time.Hour / time.Microsecond)
	end := func(e *Entry) int64 { return e.ended + int64(min(e.Attempts, 1))*hour }
	return cmp.Or(cmp.Compare(end(x), end(y)), ByID(x, y))
}

// name returns the one that a job has from its values, or else its submission's.
func (e *Entry) name() string {
	name := e.Submission().Name
	if strings.Contains(name, "{") {
		command, _ := e.Command()
		return cmp.Or(command.Name, name)
	}
	return name
}

func (ix *Index) missing(s job.Selector) error {
	switch {
	case s.Name != "":
		names := map[string]bool{}
		for _, e := range ix.Entries {
			names[e.name()] = true
		}
		delete(names, "")
		return job.Invalidf("no job is named %q%s; see devtop jobs", text.Clip(s.Name, 80), text.Suggest(s.Name, slices.Sorted(maps.Keys(names))))
	case s.IsID():
		return job.Invalidf("there is no job %d; see devtop jobs", s.First)
	}
	return job.Invalidf("there is no job from %d to %d; see devtop jobs", s.First, s.Last)
}

// Ranges returns the ids of ordered entries as [Submission.After] holds them.
func Ranges(entries []*Entry) (ranges [][2]int) {
	for _, e := range entries {
		if last := len(ranges) - 1; last >= 0 && ranges[last][1] == e.ID-1 {
			ranges[last][1] = e.ID
		} else {
			ranges = append(ranges, [2]int{e.ID, e.ID})
		}
	}
	return ranges
}

// IDs returns the ids of entries.
func IDs(entries []*Entry) []int {
	ids := make([]int, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}
