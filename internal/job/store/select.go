package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
)

// Select returns the jobs that people named, in the order of ids. Each name must match some job.
func (ix *Index) Select(typed []string) ([]*Entry, error) {
	selectors, err := job.ParseSelectors(typed)
	if err != nil {
		return nil, err
	}
	var selected []*Entry
	for _, s := range selectors {
		var found []*Entry
		if s.Name == "" {
			found = ix.Range(s.First, s.Last)
		} else {
			found = ix.Current(ix.named(s.Name))
		}
		if len(found) == 0 {
			return nil, ix.missing(s)
		}
		selected = append(selected, found...)
	}
	return Ordered(selected), nil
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

func (ix *Index) named(name string) (found []*Entry) {
	for _, e := range ix.Entries {
		if s, _ := ix.Submission(e.Batch); strings.EqualFold(s.Name, name) || strings.EqualFold(ix.ownName(e), name) {
			found = append(found, e)
		}
	}
	return found
}

// Names returns the names that jobs have, in order.
func (ix *Index) Names() []string {
	var names []string
	for _, e := range ix.Entries {
		if s, _ := ix.Submission(e.Batch); s.Name != "" {
			names = append(names, cmp.Or(ix.ownName(e), s.Name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (ix *Index) missing(s job.Selector) error {
	switch {
	case s.Name != "":
		return job.Invalidf("no job is named %q%s; see devtop jobs", text.Clip(s.Name, 80), text.Suggest(s.Name, ix.Names()))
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
