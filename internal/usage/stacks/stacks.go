// Package stacks finds the lines of Python at which a job spends its time. It reads only the
// user's own processes, with py-spy, and never stops or signals them. docs/dev/stacks.md has the method.
package stacks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

// Role tells those that a rank waits for from the rank itself, whose role is empty.
type Role string

// The roles.
const (
	Worker Role = "worker" // a process below a rank
	Thread Role = "thread" // another thread of a rank
)

// Stack is a line at which some processes spend their time. Its texts are outside text.
type Stack struct {
	PIDs []int `json:"pids"`
	// Share is their part of the time at this line, from 0 to 1.
	Share float64 `json:"share"`
	// File, Line and Function are the innermost frame of the user's own code.
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
	// Inside is the library call under it, if that is known.
	Inside string `json:"inside"`
	Role   Role   `json:"role,omitempty"`
	// OfRanks is how many ranks were compared, if several. Ranks has the launcher's numbers for PIDs, if it gave any.
	OfRanks int   `json:"of_ranks,omitempty"`
	Ranks   []int `json:"ranks,omitempty"`
}

// Answer is what was found for one job.
type Answer struct {
	// Stacks has the likeliest cause first.
	Stacks []Stack `json:"stacks,omitempty"`
	// Problem says why some or all are missing, and what to do.
	Problem string `json:"stacks_problem,omitempty"`
}

// Occasion is why stacks were saved.
type Occasion string

// The occasions.
const (
	Hang      Occasion = "hang"
	TimeLimit Occasion = "time_limit"
)

// Saved is an answer that a job's supervisor took by itself.
type Saved struct {
	Occasion Occasion  `json:"occasion"`
	Time     time.Time `json:"time"`
	Answer
}

// Title says when it was saved, as in "when it seemed to hang".
func (s Saved) Title() string {
	if s.Occasion == Hang {
		return "when it seemed to hang"
	}
	return "just before its time limit"
}

// Lines returns a sentence for each stack, and then the problem. They are safe to show.
func (a Answer) Lines() (lines []string) {
	for _, s := range a.Stacks {
		lines = append(lines, s.String())
	}
	if a.Problem != "" {
		lines = append(lines, text.Clean(a.Problem))
	}
	return lines
}

// String returns a sentence that is safe to show.
func (s Stack) String() string {
	where := s.place()
	if s.Inside != "" {
		where += ", in " + s.Inside
	}
	where = text.Clean(where)
	if who := s.who(); who != "" {
		verb := "are"
		if len(s.PIDs) == 1 {
			verb = "is"
		}
		return fmt.Sprintf("%s %s at %s (%.0f%% of the time)", who, verb, where, 100*s.Share)
	}
	return fmt.Sprintf("%.0f%% of the time at %s", 100*s.Share, where)
}

func (s Stack) place() string { return s.File + ":" + strconv.Itoa(s.Line) }

func (s Stack) who() string {
	switch n := len(s.PIDs); {
	case s.Role == Worker:
		return text.Count(n, "worker")
	case s.Role == Thread && n == 1:
		return "another thread"
	case s.Role == Thread:
		return fmt.Sprintf("threads of %d ranks", n)
	case s.OfRanks == 0:
		return ""
	case n == s.OfRanks:
		return fmt.Sprintf("all %d ranks", n)
	case n != 1:
		return fmt.Sprintf("%d of %d ranks", n, s.OfRanks)
	case len(s.Ranks) == 1:
		return fmt.Sprint("rank ", s.Ranks[0])
	}
	return fmt.Sprint("the rank with PID ", s.PIDs[0])
}

// containsAny reports whether s has one of the parts.
func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
