package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/usage"
)

// Words returns the state as people say it.
func (s State) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Tally returns "2 running, 5 queued, 1 failed", without the states that no job has.
func Tally(counts map[State]int) string {
	var parts []string
	for _, state := range States {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state.Words()))
		}
	}
	return strings.Join(parts, ", ")
}

// Outcome returns the reason for the job's state, or else a bad exit code, or else that it has diverged; and any
// warning about its device or its code.
func (j Job) Outcome() string {
	words := j.Reason
	if code := j.ExitCode.Or(0); words == "" && code != 0 {
		words = fmt.Sprint("exit code ", code)
	}
	if words == "" && j.Diverged != nil {
		words = j.Diverged.String()
	}
	if i := slices.IndexFunc(j.Findings, func(f usage.Finding) bool { return f.Kind == usage.WrongDevice }); i >= 0 {
		words = strings.TrimPrefix(words+"; it ran on "+j.Findings[i].Device+", which is not its device", "; ")
	}
	if warning := j.Code.Warning(); warning != "" {
		return strings.TrimPrefix(words+"; "+warning, "; ")
	}
	return words
}

// Past returns the words that follow "job 3" to say that it is in the state.
func (s State) Past() string {
	switch s {
	case Failed, TimedOut:
		return s.Words()
	case Cancelled, Lost:
		return "was " + s.Words()
	}
	return "is " + s.Words()
}

// Named returns "no job", "job 3" or "jobs 3-7,9". A long list is cut short.
func Named(ids []int) string {
	switch len(ids) {
	case 0:
		return "no job"
	case 1:
		return fmt.Sprint("job ", ids[0])
	}
	return "jobs " + text.Clip(units.Ranges(ids), 60)
}

// Title returns "job 17 (lr)", or "job 17" if it has no name.
func (j Job) Title() string {
	if j.Name == "" {
		return fmt.Sprint("job ", j.ID)
	}
	return fmt.Sprintf("job %d (%s)", j.ID, j.Name)
}

// Sentence returns "job 17 (lr) failed: CUDA out of memory".
func (j Job) Sentence() string {
	return strings.TrimSuffix(j.Title()+" "+j.State.Past()+": "+j.Outcome(), ": ")
}
