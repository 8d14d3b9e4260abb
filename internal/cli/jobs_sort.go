package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/screen"
)

// statesFlag is states as people type them: "failed,running", "Timed out".
type statesFlag []job.State

func (*statesFlag) Type() string   { return "states" }
func (*statesFlag) String() string { return "" }

func (f *statesFlag) Set(typed string) error {
	for word := range strings.SplitSeq(typed, ",") {
		state := job.State(plainName(word))
		if !slices.Contains(job.States, state) {
			return fmt.Errorf("%q is not a state: use %s", word, strings.Join(stateNames(), ", "))
		}
		*f = append(*f, state)
	}
	return nil
}

func stateNames() (names []string) {
	for _, state := range job.States {
		names = append(names, string(state))
	}
	return names
}

// plainName writes a typed name as those of metrics and states are.
func plainName(typed string) string {
	return strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(typed)))
}

// sortJobs refuses a key that no job has, unless one may still print it.
func sortJobs(p *program, listings []job.Listing, o tableOptions) error {
	if o.sort.trimmed() == "" && !o.reverse {
		return nil
	}
	var all []job.Job
	for _, listing := range listings {
		all = append(all, listing.Jobs...)
	}
	name, keys := cmp.Or(o.sort.trimmed(), "id"), screen.JobKeys(all, time.Now())
	key := cmp.Or(keys.Find(name), keys.Find(plainName(name)))
	switch {
	case key == nil && slices.ContainsFunc(all, func(j job.Job) bool { return !j.State.Ended() }):
		p.warn("no job has " + name + " yet, so they are not sorted")
		return nil
	case key == nil && len(all) > 0:
		return usagef("no job has %s: sort by one of %s", name, text.Clip(strings.Join(sortKeys(keys), ", "), 500))
	}
	for i := range listings {
		rows := screen.JobRows(slices.Clone(listings[i].Jobs))
		if len(rows) > 0 {
			key.Sort(rows, o.reverse)
		}
		for n, row := range rows {
			listings[i].Jobs[n] = *row
		}
	}
	return nil
}

func sortKeys(keys screen.Table[*job.Job]) (names []string) {
	for _, key := range keys {
		names = append(names, text.Clean(strings.ToLower(key.Title)))
	}
	return names
}
