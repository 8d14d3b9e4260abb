package store

import (
	"cmp"
	"slices"
	"strings"
)

// File is what the jobs of a file of commands share.
type File struct {
	Path  Raw    `json:"path"`
	Setup []Step `json:"setup,omitempty"`
}

// Step is shell code that starts in a line of a file.
type Step struct {
	Line   int    `json:"line"`
	Script string `json:"script"`
}

// Barriers returns the positions of the commands that are the first below a wait.
func Barriers(commands []Command) (barriers []int) {
	for i := 1; i < len(commands); i++ {
		if commands[i].Stage != commands[i-1].Stage {
			barriers = append(barriers, i)
		}
	}
	return barriers
}

// Ahead returns a function that gives the first unfinished job above a wait that is above e, or 0.
// It is good until the next refresh.
func (ix *Index) Ahead() func(e *Entry) int {
	oldest := map[*Batch]int{}
	for _, e := range ix.unfinished {
		if s, _ := ix.Submission(e.Batch); len(s.Barriers) > 0 && !e.State.Ended() {
			oldest[e.Batch] = min(cmp.Or(oldest[e.Batch], e.ID), e.ID)
		}
	}
	return func(e *Entry) int {
		s, _ := ix.Submission(e.Batch)
		stage := func(id int) int { n, _ := slices.BinarySearch(s.Barriers, id-e.Batch.First+1); return n }
		if first := oldest[e.Batch]; first > 0 && stage(first) < stage(e.ID) {
			return first
		}
		return 0
	}
}

// ownName returns the name that a job has from its values, or "".
func (ix *Index) ownName(e *Entry) string {
	if s, _ := ix.Submission(e.Batch); !strings.Contains(s.Name, "{") {
		return ""
	}
	command, _ := ix.Command(e)
	return command.Name
}
