package job

import (
	"fmt"
	"strings"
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

// Outcome returns the reason for the job's state, or else a bad exit code, or "".
func (j Job) Outcome() string {
	if code := j.ExitCode.Or(0); j.Reason == "" && code != 0 {
		return fmt.Sprint("exit code ", code)
	}
	return j.Reason
}
